"""Files an event under its session and turn."""

import re

from sqlite_utils import Database

from backtrail.distill.commands import run_of
from backtrail.distill.errors import signs_of
from backtrail.edge.adapters.tool_calls import RESULT_MARK
from backtrail.edge.event import Entry, Event
from backtrail.model import Project, Record
from backtrail.store import ledger, recalling, records, sessions, turns


def record_event(db: Database, event: Event, project: Project) -> tuple[int, Record | None]:
    """Store it once, however often it comes. Gives its session's id, and its record if new."""
    session_id = sessions.see(db, event, project)
    entry, record = event.entry, None
    if entry and records.is_known(db, entry.uid):
        return session_id, None
    ledger.add_uses(db, session_id, event.fetched, "fetched", event.at)
    if event.action == "compacting" or (event.action, event.cause) == ("start", "compact"):
        sessions.mark_compacted(db, session_id, event.at)
    if event.action == "prompt":
        turns.close_in_session(db, session_id, event.at)
    elif event.action == "notice" and (latest := turns.latest(db, session_id)):
        # The agent goes on with the same request, under the notice's id.
        turns.rekey(db, latest, event.turn)
    if entry:
        record = _record(event, entry, project, session_id, _turn(db, event, session_id))
        record.id = records.insert(db, records.prepare(record))
        note_failure(db, record)
        ledger.add_uses(db, session_id, _cited(record), "cited", event.at)
    if ends_turn(event):
        turns.close_in_session(db, session_id, float("inf"))
    return session_id, record


def note_failure(db: Database, record: Record) -> None:
    if (run := run_of(record)) and run.failed:
        recalling.add_failures(db, record.id, signs_of(run.output))


def _cited(record: Record) -> set[int]:
    """In what the agent itself wrote: a reply, or a command such as a commit."""
    if record.kind == "prompt" or record.tool == "compaction":
        return set()
    written = record.text.partition(RESULT_MARK)[0] if record.kind == "tool" else record.text
    return set(map(int, re.findall(r"(?<![\w-])m(\d{1,18})\b", written)))


def ends_turn(event: Event) -> bool:
    return event.action in ("compacting", "end") or (event.action == "reply" and not event.subagent)


def _turn(db: Database, event: Event, session_id: int) -> int | None:
    if event.action == "compacted":
        return None  # a summary of turns that are distilled already
    turn_id = turns.latest(db, session_id, event.turn)
    if event.action == "prompt":
        # Its tool calls may have reached us first.
        if not event.turn or (turn_id and records.last_of_turn(db, turn_id, "prompt")):
            turn_id = None
    elif event.subagent:  # it may outlive the turn that started it
        turn_id = turn_id or turns.latest(db, session_id)
    if not turn_id:
        return turns.begin(db, session_id, event.turn, event.at)
    turns.reopen(db, turn_id, event.at)
    return turn_id


def _record(
    event: Event, entry: Entry, project: Project, session_id: int, turn_id: int | None
) -> Record:
    return Record(
        **vars(entry),
        at=event.at,
        project_id=project.id,
        session_id=session_id,
        turn_id=turn_id,
        agent=event.agent,
        subagent=event.subagent,
        branch=event.place.branch,
        commit=event.place.commit,
    )
