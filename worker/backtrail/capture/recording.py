"""Files an event under its session and turn."""

import re

from backtrail.capture.filing import filed_in
from backtrail.events.event import Event, EventEntry
from backtrail.hosts.registry import HOSTS
from backtrail.hosts.talk import APPROVED, REJECTED
from backtrail.model import Project, Record
from backtrail.store import (
    batches,
    injections,
    record_links,
    record_lists,
    records,
    rewinds,
    sessions,
    transcripts,
    turns,
)
from backtrail.store.connection import Database
from backtrail.store.records import Prepared

HANDOVER_SECONDS = 30


def record_event(
    db: Database, event: Event, project: Project, prepared: Prepared | None, is_past: bool = False
) -> tuple[int, Record | None]:
    """Store the event once. Return its session's id, and its record if that is new.

    An event of the past neither opens nor closes a turn, so the distiller leaves it alone.
    """
    session_id, record = sessions.see(db, event, project), prepared.record if prepared else None
    if not is_past:
        _follow_transcript(db, event, session_id)
    if record and records.is_known(db, record.uid):
        if not is_past:  # A turn that we made go on may end with the same words again.
            _close_if_over(db, event, session_id, turns.latest(db, session_id), event.at)
        return session_id, None
    injections.add_uses(db, session_id, event.fetched, "fetched", event.at)
    if event.action == "compacting" or (event.action, event.cause) == ("start", "compact"):
        sessions.mark_compacted(db, session_id, event.at)
    if event.action == "prompt" and not is_past:
        turns.close_in_session(db, session_id, event.at)
    elif event.action == "notice" and (latest := turns.latest(db, session_id)):
        # The agent goes on with the same request, under the notice's id.
        turns.rekey(db, latest, event.turn)
    if prepared and record:
        record.project_id, record.session_id = project.id, session_id
        if is_past and is_only_in_transcripts(record):  # its turn may have been stored long ago
            _add_late(db, event, session_id, prepared)
        else:
            record.turn_id = _turn(db, event, session_id, is_past)
            _insert(db, prepared)
        injections.add_uses(db, session_id, () if is_past else _cited(record), "cited", event.at)
    if not is_past:
        _close_if_over(db, event, session_id, record.turn_id if record else None, float("inf"))
    return session_id, record


def _close_if_over(
    db: Database, event: Event, session_id: int, turn_id: int | None, seen_by: float
) -> None:
    """Close an ended turn, unless background work will resume it at the cost of a model call."""
    if ends_turn(event) and not (turn_id and turns.has_background_work(db, turn_id)):
        turns.close_in_session(db, session_id, seen_by)


def record_late(db: Database, event: Event) -> None:
    """Store what a live session's transcript adds to the records of its hooks."""
    if not (found := sessions.at_the_time(db, event)):  # It has been forgotten meanwhile.
        return
    session_id, prepared = found.id, prepared_record(filed_in(found, event).event)
    if not prepared or records.is_known(db, prepared.record.uid):
        return
    record = prepared.record
    may_be_stored = record.kind != "reply" or HOSTS[event.agent].tells_replies
    if may_be_stored and record_lists.twin(db, event.session, record, records.last_change(db)):
        return
    record.project_id, record.session_id = found.project.id, session_id
    if event.action == "prompt" and (joined := turns.holding(db, session_id, event.turn, event.at)):
        record.turn_id = turns.split(db, joined, event.at)
        _insert(db, prepared)
    else:
        _add_late(db, event, session_id, prepared, may_distill_again=record.origin == "user")


def is_only_in_transcripts(record: Record | EventEntry) -> bool:
    return bool(record.role or (record.call and record.call.outcome in ("declined", "interrupted")))


def _add_late(
    db: Database, event: Event, session_id: int, prepared: Prepared, may_distill_again: bool = False
) -> None:
    """Add a record to an earlier turn. If that is distilled, no model is called again for it."""
    record = prepared.record
    if event.action == "rewind":
        if undone := rewinds.undone(db, event):
            _insert(db, prepared)
            rewinds.take_back(db, undone, record)
        return
    found = turns.holding(db, session_id, event.turn, event.at)
    record.turn_id = turn_id = found or turns.begin(db, session_id, event.turn, event.at, "batched")
    was_batched = turns.batched_through(db, turn_id) and turns.is_batched(db, turn_id)
    _insert(db, prepared)
    if was_batched and may_distill_again:
        turns.close(db, turn_id)
    elif was_batched:
        batches.extend_last(db, turn_id, record.id)
        turns.mark_batched(db, turn_id, record.id)


def _insert(db: Database, prepared: Prepared) -> None:
    record = prepared.record
    record.id = records.insert(db, prepared)
    if record.title.startswith((APPROVED, REJECTED)):
        _settle_verdict(db, record)


def _settle_verdict(db: Database, plan: Record) -> None:
    """Supersede a plan's rejection if the client rejected it only to start on it afresh."""
    heading = plan.title.removeprefix(APPROVED).removeprefix(REJECTED)
    rejected, approved = (
        record_lists.titled_near(db, plan, verdict + heading, HANDOVER_SECONDS)
        for verdict in (REJECTED, APPROVED)
    )
    for record_id in rejected if approved else ():
        # A model may have read the rejection already, and taken it for a decision.
        misled = [one.id for one in record_links.citing(db, record_id) if one.type == "decision"]
        for untrue in (record_id, *misled):
            records.set_superseded(db, untrue, approved[-1], plan.at)


def _follow_transcript(db: Database, event: Event, session_id: int) -> None:
    """Have the transcript read, but only for turns whose start came through the gate."""
    begins = event.action in ("prompt", "notice", "subagent_task")
    if not event.transcript or not (begins or ends_turn(event) or event.action == "reply"):
        return
    uid = event.entry.uid if event.entry and not event.entry.failed else None
    awaited = uid if HOSTS[event.agent].tells_replies else event.turn
    transcripts.follow(db, session_id, event, awaited if ends_turn(event) else None)
    if begins and event.turn:
        transcripts.admit_turn(db, session_id, event.turn, uid)


def _cited(record: Record) -> set[int]:
    """Return the ids that the agent wrote in a reply, or in a command such as a commit."""
    if record.kind == "prompt" or record.tool == "compaction":
        return set()
    written = record.call.request if record.call else record.text
    return set(map(int, re.findall(r"(?<![\w-])m(\d{1,18})\b", written)))


def ends_turn(event: Event) -> bool:
    is_the_last_reply = event.action == "reply" and not (event.subagent or event.goes_on)
    return is_the_last_reply or event.action in ("compacting", "end")


def _turn(db: Database, event: Event, session_id: int, is_past: bool) -> int | None:
    if event.action == "compacted":
        return None  # It sums up turns that are distilled already.
    turn_id = turns.latest(db, session_id, event.turn)
    if event.action == "prompt":
        # Its tool calls may have reached us first.
        if not event.turn or (turn_id and records.last_of_turn(db, turn_id, "prompt")):
            turn_id = None
    elif event.subagent:  # it may outlive the turn that started it, or have turn ids of its own
        turn_id = turn_id or turns.going_on(db, session_id, event.at)
    if not turn_id:
        return turns.begin(db, session_id, event.turn, event.at, "batched" if is_past else "open")
    if not is_past:
        turns.reopen(db, turn_id, event.at)
    return turn_id


def prepared_record(event: Event) -> Prepared | None:
    return records.prepare(_record(event, event.entry)) if event.entry else None


def _record(event: Event, entry: EventEntry) -> Record:
    return Record(
        **vars(entry),
        at=event.at,
        agent=event.agent,
        subagent=event.subagent,
        branch=event.place.branch,
        commit=event.place.commit,
        is_partial=event.private and entry.kind == "prompt",
    )
