"""The few earlier records that a batch may contradict. A model can supersede only those."""

from dataclasses import replace

from backtrail import trust
from backtrail.distill.turns.work import Work
from backtrail.model import Record
from backtrail.search import candidates
from backtrail.search.evidence import strength
from backtrail.search.keywords import terms_of
from backtrail.store import records
from backtrail.store.connection import Database
from backtrail.store.filters import Filters

MOST, LOOKED_AT = 3, 8

# What was done stays done, whatever a later turn does.
_HISTORY = ("change", "feature", "refactor")


def related_records(db: Database, work: Work) -> list[Record]:
    changed = [use.path for call in work.records for use in call.files if use.changed]
    said = [record.text[:400] for record in (work.prompt, work.reply) if record]
    filters = Filters(work.turn[0].project_id, labels=(frozenset({"observation", "note"}),))
    terms = [term for text in (*said, " ".join(changed[:4])) for term in terms_of(text)[:15]]
    words = candidates.weigh(db, terms, filters, limit=100)
    scores = candidates.keyword_scores(words)
    best = records.get(db, sorted(scores, key=scores.__getitem__, reverse=True)[:LOOKED_AT])
    return [
        record
        for record in best
        if record.turn_id != work.batch.turn_id
        and record.type not in _HISTORY
        and (record.made_by != "rules" or record.type in ("decision", "preference"))
        and strength(record.id, words).words >= 2
        and trust.may_a_model_replace(record)
    ][:MOST]


def with_related(db: Database, work: Work) -> Work:
    return replace(work, related=related_records(db, work))
