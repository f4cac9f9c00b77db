"""Where opencode keeps its sessions: in one SQLite database for each release channel."""

import heapq
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from backtrail.base.json_values import Json, mapping
from backtrail.hosts.databases import read_only, tables_of
from backtrail.hosts.history import Rows
from backtrail.hosts.opencode.transcripts import Reader

_ROOTS = "select * from session where parent_id is null order by time_created, id"
_WITH_SUBAGENTS = """with recursive kin(id) as (
    select ? union select s.id from session s join kin on s.parent_id = kin.id
) select id from kin"""
_MESSAGES = "select id, time_created, data from message where session_id = ? order by 2, 1"
_PARTS = "select id, data from part where message_id = ? order by id"


def user_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")


def folders() -> list[Path]:
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    folder = Path(data, "opencode")
    if named := os.environ.get("OPENCODE_DB"):
        return [folder / named]
    return [folder / "opencode.db", *sorted(folder.glob("opencode-*.db"))]


def recognises(first_lines: str) -> bool:
    return False


def holds(path: Path) -> bool:
    with read_only(path) as db:
        return tables_of(db) >= {"session", "message", "part"}


def is_a_subagents(path: Path) -> bool:
    return False


def family(path: Path) -> list[Path]:
    """The latest sessions may have changed only the log."""
    return [path, *filter(Path.exists, [Path(f"{path}-wal")])]


def rows(path: Path) -> Iterator[Json]:
    """Each message with its parts, session by session, and its subagents' among them."""
    with read_only(path) as db:
        for root in db.execute(_ROOTS).fetchall():
            session = dict(root)
            session["permission"] = _parsed(session.get("permission"))
            kin = db.execute(_WITH_SUBAGENTS, [root["id"]]).fetchall()
            streams = (_messages(db, one["id"]) for one in kin)
            for message in heapq.merge(*streams, key=_end_of):
                yield message | {"session": session}


def reader(bookmark: Json) -> Reader:
    return Reader()


def owner_of_notes(folder: Path, roots: list[str], rows: Rows) -> str | None:
    return None


def _messages(db: sqlite3.Connection, session: str) -> Iterator[Json]:
    for key, created, data in db.execute(_MESSAGES, [session]).fetchall():
        parts = [
            mapping(_parsed(part["data"])) | {"id": part["id"], "messageID": key}
            for part in db.execute(_PARTS, [key])
        ]
        yield mapping(_parsed(data)) | {"id": key, "of": session, "at": created, "parts": parts}


def _end_of(message: Json) -> int:
    """A step that starts a subagent ends after all of that one's."""
    return int(mapping(message.get("time")).get("completed") or message["at"])


def _parsed(text: str | None) -> object:
    with suppress(TypeError, ValueError, RecursionError):
        return json.loads(text or "")
    return None
