"""Turns what a distiller made of a batch into records."""

from collections.abc import Iterable
from dataclasses import replace

from backtrail import trust
from backtrail.base.place import Place
from backtrail.base.system import slashed
from backtrail.base.text import headline
from backtrail.base.uids import stable_uid
from backtrail.distill.turns.result import Distilled, Observation
from backtrail.distill.turns.rules import summarize
from backtrail.distill.turns.work import Work
from backtrail.events.event import FileUse
from backtrail.model import Maker, Record, Summary
from backtrail.repo import signatures
from backtrail.store import batches, records
from backtrail.store.connection import Database


def is_intact(db: Database, work: Work) -> bool:
    """False if something that the distiller saw was forgotten meanwhile."""
    seen = {r.id for r in (*work.turn, *work.related, work.summary, work.earlier_reply) if r}
    return len(records.uids_of(db, seen)) == len(seen)


def save(db: Database, work: Work, distilled: Distilled, maker: Maker) -> None:
    """What the rules made of the batch earlier is superseded, and still resolves by id."""
    stand_ins = records.made_by_rules(db, work.batch.turn_id, work.batch.id)
    added: dict[int, Record] = {}
    for observation in distilled.observations:
        record = _observation(work, observation, maker)
        if record_id := records.add(db, record):
            added[record_id] = record
            if record.approved:
                _supersede(
                    db,
                    record_id,
                    record,
                    [r.id for r in work.related if r.id in observation.supersedes],
                )
    if distilled.summary:
        summary_id = _save_summary(db, work, distilled.summary, maker)
    else:
        summary_id = _save_summary(db, work, summarize(work), "rules")
    for old in stand_ins:
        shared = {new: len(set(old.sources) & set(added[new].sources)) for new in added}
        closest = max(shared, key=shared.__getitem__) if any(shared.values()) else summary_id
        if closest:
            records.supersede(db, old.id, closest, old.at)


def _supersede(db: Database, record_id: int, record: Record, related: list[int]) -> None:
    """What is newer goes by when it happened, and a batch may be distilled days late."""
    for other in records.get(db, related):
        if other.superseded_by or trust.is_a_persons(other):
            continue
        if other.at <= record.at:
            records.supersede(db, other.id, record_id, record.at)
        else:
            records.supersede(db, record_id, other.id, other.at)
            return


def _observation(work: Work, given: Observation, maker: Maker) -> Record:
    cited = [record for record in work.turn if record.id in given.sources] or work.records
    seen = {use.path: use for use in _files(work.turn)}
    paths = [
        slashed(path).removeprefix(work.worktree + "/").removeprefix("./") for path in given.files
    ]
    record = replace(_made_from(work, cited, maker), type=given.type)
    claim = "\n".join([given.title, given.narrative, *given.facts])
    is_vouched_for = trust.is_vouched_for(claim, filter(None, [work.prompt]))
    files = [seen.get(path, FileUse(path)) for path in paths] or _changed_files(cited)
    return replace(
        record,
        approved=is_vouched_for or not trust.is_suspect(record),
        title=given.title,
        text=given.narrative,
        facts=given.facts,
        concepts=given.concepts,
        files=[_with_signature(use, cited, work) for use in files],
    )


def _save_summary(db: Database, work: Work, summary: Summary, maker: Maker) -> int | None:
    """A turn has one summary, which each of its batches brings up to date."""
    if work.summary and batches.later_one_is_done(db, work.batch):
        return work.summary.id
    if not summary.to_text():
        return work.summary.id if work.summary else None
    # Citing routine calls too would keep them from ever expiring.
    telling = [r for r in work.turn if r.kind != "tool" or r.failed or _changed_files([r])]
    titles = (summary.request, summary.completed, summary.learned, summary.to_text())
    record = replace(
        _made_from(work, telling or work.turn[-1:], maker),
        kind="summary",
        uid=stable_uid("summary", work.turn[0].uid),
        at=work.turn[-1].at,
        title=headline(next((title for title in titles if title.strip()), "")),
        text=summary.to_text(),
        files=[_with_signature(use, work.turn, work) for use in _changed_files(work.turn)],
    )
    if not work.summary:
        # If its uid has a tombstone, this one is made without what was forgotten.
        return records.add(db, record) or records.add(db, replace(record, uid=""))
    records.rewrite(db, work.summary.id, record)
    return work.summary.id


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
    """With the lines that the cited calls changed, or else a sketch of the whole file."""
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
    """Each file once, as it was last seen."""
    latest: dict[str, FileUse] = {}
    for use in (use for call in calls for use in call.files):
        latest[use.path] = replace(use, changed=use.changed or latest.get(use.path, use).changed)
    return list(latest.values())


def _changed_files(calls: Iterable[Record]) -> list[FileUse]:
    return [use for use in _files(calls) if use.changed]
