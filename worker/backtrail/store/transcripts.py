"""The transcripts of live sessions: which of their turns may be read, and how far reading got."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field

from backtrail.base.json_values import Json
from backtrail.events.event import Event
from backtrail.store.connection import Database
from backtrail.store.schema import AMONG

# This tests a row of `turns`: whether its transcript may hold something that is not stored yet.
IS_UNREAD = """exists (select 1 from transcripts where session_id = turns.session_id
    and (due_at is not null or read_for < turns.seen_at))"""


@dataclass(frozen=True)
class Transcript:
    path: str
    folder: str  # in which the client was opened
    due_at: float | None = None
    awaited: str | None = None  # the uid of a reply that the file should end with, or its turn
    cursor: Json = field(default_factory=dict)  # see capture/transcript_follower.py


@dataclass(frozen=True)
class Followed:
    """A session, with its own transcript and those of its subagents."""

    id: int
    key: str
    agent: str
    project_id: int
    seen_at: float
    headless: bool
    transcripts: list[Transcript]
    admitted: dict[str, str | None]  # the keys of its turns, each with its prompt's uid


def follow(db: Database, session_id: int, event: Event, awaited: str | None) -> None:
    sql = """insert into transcripts (session_id, path, folder, due_at, awaited)
        values (?, ?, ?, ?, ?)
        on conflict do update set due_at = excluded.due_at, awaited = excluded.awaited"""
    folder = event.folder or event.place.worktree
    db.conn.execute(sql, [session_id, event.transcript, folder, event.at, awaited])


def admit_turn(db: Database, session_id: int, key: str, prompt_uid: str | None) -> None:
    sql = "insert or ignore into admitted_turns values (?, ?, ?)"
    db.conn.execute(sql, [session_id, key, prompt_uid])


def hand_over(db: Database, session_id: int, to: int) -> None:
    """Follow the transcripts under the row of the project that the session has moved to."""
    for table in ("transcripts", "admitted_turns"):
        sql = f"update or replace {table} set session_id = ? where session_id = ?"
        db.execute(sql, [to, session_id])


def to_read(db: Database, ripe_turns: Iterable[int]) -> list[Followed]:
    sql = f"""select id, key, agent, project_id, seen_at, headless from sessions where id in (
        select session_id from transcripts where due_at is not null
        union select session_id from turns where id {AMONG} and {IS_UNREAD})"""
    rows = db.execute(sql, [json.dumps(list(ripe_turns))]).fetchall()
    return [_followed(db, *row) for row in rows]


def mark_read(
    db: Database, session: Followed, file: Transcript, cursor: Json | None, error: str | None
) -> None:
    """Note how far a transcript was read.

    It stays due if another event has come meanwhile. Only a successful reading ends a row of
    failures.
    """
    sql = """insert or ignore into transcripts (session_id, path, folder)
        select id, ?, ? from sessions where id = ?"""
    db.execute(sql, [file.path, file.folder, session.id])
    sql = """update transcripts set read_for = ?, due_at = nullif(due_at, ?),
        cursor = coalesce(?3, cursor), error = coalesce(?4, error),
        failures = iif(?3 is null, failures + (?4 is not null), 0)
        where session_id = ? and path = ?"""
    outcome = (json.dumps(cursor), None) if cursor else (None, error or None)
    db.execute(sql, [session.seen_at, file.due_at, *outcome, session.id, file.path])


def failing(db: Database, since: float) -> list[tuple[str, str]]:
    """Return the path and error of each transcript that failed twice in a row, latest first."""
    sql = """select path, error from transcripts where failures > 1 and read_for > ?
        order by read_for desc"""
    return list(db.execute(sql, [since]))


def _followed(
    db: Database, id: int, key: str, agent: str, project_id: int, seen_at: float, headless: int
) -> Followed:
    sql = "select path, folder, due_at, awaited, cursor from transcripts where session_id = ?"
    files = [
        Transcript(path, folder, due_at, awaited, json.loads(cursor) or {})
        for path, folder, due_at, awaited, cursor in db.execute(sql, [id])
    ]
    turns = db.execute("select key, prompt_uid from admitted_turns where session_id = ?", [id])
    return Followed(id, key, agent, project_id, seen_at, bool(headless), files, dict(turns))
