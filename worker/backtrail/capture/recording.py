"""Files an event under its session and turn."""

from sqlite_utils import Database

from backtrail.edge.event import Entry, Event
from backtrail.model import Project, Record
from backtrail.store import records, sessions, turns


def record_event(db: Database, event: Event, project: Project) -> int:
    """Store it once, however often it comes. Gives its session's id."""
    session_id = sessions.see(db, event, project)
    entry = event.entry
    if entry and records.is_known(db, entry.uid):
        return session_id
    if event.action == "prompt":
        turns.close_in_session(db, session_id, event.at)
    elif event.action == "notice" and (latest := turns.latest(db, session_id)):
        # The agent goes on with the same request, under the notice's id.
        turns.rekey(db, latest, event.turn)
    if entry:
        records.add(db, _record(event, entry, project, session_id, _turn(db, event, session_id)))
    if ends_turn(event):
        turns.close_in_session(db, session_id, float("inf"))
    return session_id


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
