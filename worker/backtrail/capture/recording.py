"""Files an event under its session and turn."""

import re

from backtrail.activity.diagnostics import fingerprints_of
from backtrail.activity.runs import run_of
from backtrail.events.event import Entry, Event
from backtrail.model import Project, Record
from backtrail.store import failures, injections, records, sessions, turns
from backtrail.store.connection import Database
from backtrail.store.records import Prepared


def record_event(
    db: Database, event: Event, project: Project, prepared: Prepared | None, is_past: bool = False
) -> tuple[int, Record | None]:
    """Store it once, however often it comes. Gives its session's id, and its record if new.

    An event of the past neither opens nor closes a turn, so the distiller leaves it alone.
    """
    session_id, record = sessions.see(db, event, project), prepared.record if prepared else None
    if record and records.is_known(db, record.uid):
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
        record.turn_id = _turn(db, event, session_id, is_past)
        record.id = records.insert(db, prepared)
        note_failure(db, record)
        injections.add_uses(db, session_id, () if is_past else _cited(record), "cited", event.at)
    if ends_turn(event) and not is_past:
        turns.close_in_session(db, session_id, float("inf"))
    return session_id, record


def note_failure(db: Database, record: Record) -> None:
    if (run := run_of(record)) and run.failed:
        failures.add(db, record.id, fingerprints_of(run.output))


def _cited(record: Record) -> set[int]:
    """In what the agent itself wrote: a reply, or a command such as a commit."""
    if record.kind == "prompt" or record.tool == "compaction":
        return set()
    written = record.call.request if record.call else record.text
    return set(map(int, re.findall(r"(?<![\w-])m(\d{1,18})\b", written)))


def ends_turn(event: Event) -> bool:
    return event.action in ("compacting", "end") or (event.action == "reply" and not event.subagent)


def _turn(db: Database, event: Event, session_id: int, is_past: bool) -> int | None:
    if event.action == "compacted":
        return None  # a summary of turns that are distilled already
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


def _record(event: Event, entry: Entry) -> Record:
    return Record(
        **vars(entry),
        at=event.at,
        agent=event.agent,
        subagent=event.subagent,
        branch=event.place.branch,
        commit=event.place.commit,
    )
