"""The few earlier records that a batch may contradict. A model can supersede only those."""

from dataclasses import replace

from backtrail import trust
from backtrail.distill.turns.work import Work
from backtrail.model import Record
from backtrail.search import candidates
from backtrail.search.keywords import terms_of
from backtrail.store import records
from backtrail.store.connection import Database
from backtrail.store.filters import Filters

MOST = 6


def related_records(db: Database, work: Work) -> list[Record]:
    changed = [use.path for call in work.records for use in call.files if use.changed]
    said = [record.text[:400] for record in (work.prompt, work.reply) if record]
    filters = Filters(work.turn[0].project_id, labels=(frozenset({"observation", "note"}),))
    terms = [term for text in (*said, " ".join(changed[:4])) for term in terms_of(text)[:15]]
    scores = candidates.keyword_scores(candidates.weigh(db, terms, filters, limit=100))
    best = records.get(db, sorted(scores, key=scores.__getitem__, reverse=True)[: MOST * 3])
    return [r for r in best if r.turn_id != work.batch.turn_id and trust.may_a_model_replace(r)][
        :MOST
    ]


def with_related(db: Database, work: Work) -> Work:
    return replace(work, related=related_records(db, work))
