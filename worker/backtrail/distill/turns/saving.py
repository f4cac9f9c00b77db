"""Turns what a distiller made of a batch into records."""

from collections.abc import Iterable
from dataclasses import replace

from backtrail import trust
from backtrail.base.place import Place
from backtrail.base.system import slashed
from backtrail.base.text import headline
from backtrail.base.uids import stable_uid
from backtrail.distill.turns.batches import Work
from backtrail.distill.turns.by_model import Observation, TurnAnswer
from backtrail.distill.turns.by_rules import summarize, title_of
from backtrail.events.event import FileUse
from backtrail.model import TYPES, Maker, Record, Summary
from backtrail.repo import signatures
from backtrail.store import batches, records
from backtrail.store.connection import Database


def is_intact(db: Database, work: Work) -> bool:
    """Return False if something that the distiller saw was forgotten meanwhile."""
    seen = {r.id for r in (*work.turn, *work.related, work.summary, work.earlier_reply) if r}
    return len(records.uids_of(db, seen)) == len(seen)


def save_by_rules(db: Database, work: Work) -> None:
    _save_summary(db, work, summarize(work), "rules")


def save_answer(db: Database, work: Work, answer: TurnAnswer) -> None:
    for given in (one for one in answer.observations if one.title or one.narrative):
        record = _observation(work, given)
        if (record_id := records.add(db, record)) and record.approved:
            outdated = [one.id for one in work.related if one.citation in given.supersedes]
            _supersede(db, record_id, record, outdated)
    if (summary := Summary(**vars(answer.summary))).to_text():
        _save_summary(db, work, summary, "model")
    else:
        save_by_rules(db, work)


def _supersede(db: Database, record_id: int, record: Record, related: list[int]) -> None:
    """Let the later record replace the earlier, by when each happened and not when it was saved."""
    for other in records.get(db, related):
        if other.superseded_by or trust.is_a_persons(other):
            continue
        if other.at <= record.at:
            records.supersede(db, other.id, record_id, record.at)
        else:
            records.supersede(db, record_id, other.id, other.at)
            return


def _observation(work: Work, given: Observation) -> Record:
    cited = [record for record in work.turn if record.citation in given.sources] or work.records
    seen = {use.path: use for use in _files(work.turn)}
    paths = [
        slashed(path).removeprefix(work.worktree + "/").removeprefix("./") for path in given.files
    ]
    record = _made_from(work, cited, "model")
    # Only a lesson, which quotes the user, can be a preference.
    record.type = given.type if given.type in TYPES and given.type != "preference" else "discovery"
    claim = "\n".join([given.title, given.narrative, *given.facts])
    is_vouched_for = trust.is_vouched_for(claim, filter(None, [work.prompt]))
    files = [seen.get(path, FileUse(path)) for path in paths] or _changed_files(cited)
    return replace(
        record,
        approved=is_vouched_for or not trust.is_suspect(record),
        title=given.title or headline(given.narrative),
        text=given.narrative,
        facts=given.facts,
        concepts=[headline(concept.lower().strip("# "), 60) for concept in given.concepts],
        files=[_with_signature(use, cited, work) for use in files],
    )


def _save_summary(db: Database, work: Work, summary: Summary, maker: Maker) -> None:
    """A turn has one summary, which each of its batches brings up to date."""
    if not summary.to_text() or (work.summary and batches.later_one_is_done(db, work.batch)):
        return
    # Citing routine calls too would keep them from ever expiring.
    telling = [r for r in work.turn if r.kind != "tool" or r.failed or _changed_files([r])]
    record = replace(
        _made_from(work, telling or work.turn[-1:], maker),
        kind="summary",
        uid=stable_uid("summary", work.turn[0].uid),
        at=work.turn[-1].at,
        title=title_of(work, summary),
        summary=summary,
        text=summary.to_text(),
        files=[_with_signature(use, work.turn, work) for use in _changed_files(work.turn)],
    )
    if work.summary:
        records.rewrite(db, work.summary.id, record)
    elif not records.add(db, record):  # This one is made without what was forgotten.
        records.add(db, replace(record, uid=""))


def _made_from(work: Work, sources: list[Record], maker: Maker) -> Record:
    # A model read the whole turn, and a web page in it may have swayed anything that it wrote.
    read = work.turn if maker == "model" else sources
    last = sources[-1]
    return Record(
        kind="observation",
        title="",
        text="",
        at=last.at,
        utc_offset=last.utc_offset,
        sources=[record.id for record in sources],
        origin=trust.origin_of(read),
        project_id=last.project_id,
        session_id=last.session_id,
        turn_id=last.turn_id,
        batch_id=work.batch.id,
        agent=last.agent,
        branch=last.branch,
        commit=last.commit,
        made_by=maker,
    )


def _with_signature(use: FileUse, cited: list[Record], work: Work) -> FileUse:
    """Add the lines that the cited calls changed, or else a sketch of the whole file."""
    edits = [r for r in work.turn if any(u.changed and u.path == use.path for u in r.files)]
    own = [record for record in edits if record in cited] or edits
    later = [record.call for record in edits if record.call and record.id > own[-1].id]
    if signature := signatures.of_edits(
        use.path, [record.call for record in own if record.call], later
    ):
        return replace(use, signature=signature)
    place = Place(work.worktree, work.worktree)
    now = place.fingerprint(use.path) if work.worktree else None
    if now and use.fingerprint in (now, None):
        return replace(
            use, fingerprint=now, signature=signatures.of_whole(place.read(use.path) or "")
        )
    return use


def _files(calls: Iterable[Record]) -> list[FileUse]:
    """Return each file once, as it was last seen."""
    latest: dict[str, FileUse] = {}
    for use in (use for call in calls for use in call.files):
        latest[use.path] = replace(use, changed=use.changed or latest.get(use.path, use).changed)
    return list(latest.values())


def _changed_files(calls: Iterable[Record]) -> list[FileUse]:
    return [use for use in _files(calls) if use.changed]
