"""opencode's sessions, which it keeps in one SQLite database for each release channel."""

import heapq
import os
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from backtrail.base.json_values import Json, integer, mapping, parsed, string
from backtrail.hosts import moments
from backtrail.hosts.history import DatabaseHistory, LatestWords, Reader, read_only, tables_of
from backtrail.hosts.moments import Moment
from backtrail.hosts.opencode import host

_ROOTS = "select * from session where parent_id is null order by time_created, id"
_WITH_SUBAGENTS = """with recursive kin(id) as (
    select ? union select s.id from session s join kin on s.parent_id = kin.id
) select id from kin"""
_MESSAGES = "select id, time_created, data from message where session_id = ? order by 2, 1"
_PARTS = "select id, data from part where message_id = ? order by id"

_PROMPT_PARTS = ("text", "file", "agent", "subtask")
_USERS_COMMAND = "The following tool was executed by the user"


class OpencodeHistory(DatabaseHistory):
    def folders(self) -> list[Path]:
        data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
        folder = Path(data, "opencode")
        if named := os.environ.get("OPENCODE_DB"):
            return [folder / named]
        return [folder / "opencode.db", *sorted(folder.glob("opencode-*.db"))]

    def holds(self, path: Path) -> bool:
        with read_only(path) as db:
            return tables_of(db) >= {"session", "message", "part"}

    def family(self, path: Path) -> list[Path]:
        """The latest sessions may have changed only the database's log."""
        return [path, *filter(Path.exists, [Path(f"{path}-wal")])]

    def rows(self, path: Path) -> Iterator[Json]:
        """Yield each message with its parts. A subagent's stand among those of its session."""
        with read_only(path) as db:
            for root in db.execute(_ROOTS).fetchall():
                session = dict(root)
                session["permission"] = parsed(session.get("permission"))
                kin = db.execute(_WITH_SUBAGENTS, [root["id"]]).fetchall()
                streams = (_messages(db, one["id"]) for one in kin)
                for message in heapq.merge(*streams, key=_end_of):
                    yield message | {"session": session}

    def reader(self, bookmark: Json) -> Reader:
        return OpencodeReader()


def _messages(db: sqlite3.Connection, session: str) -> Iterator[Json]:
    for key, created, data in db.execute(_MESSAGES, [session]).fetchall():
        parts = [
            mapping(parsed(part["data"])) | {"id": part["id"], "messageID": key}
            for part in db.execute(_PARTS, [key])
        ]
        yield mapping(parsed(data)) | {"id": key, "of": session, "at": created, "parts": parts}


def _end_of(message: Json) -> int:
    """A step that starts a subagent ends after all of that subagent's steps."""
    return int(mapping(message.get("time")).get("completed") or message["at"])


@dataclass
class _Agent:
    """A session's own agent, or one of its subagents."""

    turn: str = ""
    words: LatestWords = field(default_factory=LatestWords)
    runs_users_command: bool = False


class OpencodeReader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._session: Json = {}
        self._agents: dict[str, _Agent] = {}

    def read(self, row: Json) -> Iterator[Moment]:
        # A fork begins with copies of its parent's messages, which keep their times.
        is_a_copy = row["at"] < row["session"]["time_created"]
        if row["session"]["id"] != self._session.get("id"):
            yield from self.finish()
            self._session = row["session"]
            if is_a_copy:
                yield self._moment(row, "", {}).of(moments.SessionStart("fork"))
        if not is_a_copy:
            read = self._read_prompt if row.get("role") == "user" else self._read_step
            yield from read(row, self._agents.setdefault(row["of"], _Agent()))

    def finish(self) -> Iterator[Moment]:
        for agent in self._agents.values():
            yield from agent.words.as_reply()
        self._agents.clear()

    def _read_prompt(self, row: Json, agent: _Agent) -> Iterator[Moment]:
        parts = row["parts"]
        agent.runs_users_command = any(one.get("text") == _USERS_COMMAND for one in parts)
        if any(one.get("type") in _PROMPT_PARTS and not one.get("synthetic") for one in parts):
            yield from agent.words.as_reply()
            agent.turn = row["id"]
            yield self._moment(row, agent.turn, {}).of(moments.Prompt(host.prompt_text(parts)))

    def _read_step(self, row: Json, agent: _Agent) -> Iterator[Moment]:
        for part in row["parts"]:
            now, text = self._moment(row, agent.turn, part), string(part.get("text"))
            if part.get("type") == "tool" and not agent.runs_users_command:
                yield from agent.words.as_narration()
                yield from _read_call(now, part)
            elif part.get("type") != "text" or not text.strip():
                continue
            elif row.get("summary") is not True:
                yield from agent.words.as_narration()
                agent.words.hold(now, text)
            elif not now.subagent:
                yield now.of(moments.Compacted(text))
        if row.get("finish") == "stop" and not row.get("summary"):
            yield from agent.words.as_reply()

    def _moment(self, row: Json, turn: str, part: Json) -> Moment:
        session, times = self._session, mapping(mapping(part.get("state")).get("time"))
        at = integer(times.get("end") or mapping(part.get("time")).get("start"))
        return Moment(
            part.get("id") or row["id"],
            (row["at"] if at is None else at) / 1000,
            session=session["id"],
            turn=turn,
            subagent=row["of"] if row["of"] != session["id"] else "",
            cwd=string(session["directory"]),
            headless=host.is_unattended(session["permission"]),
        )


def _read_call(now: Moment, part: Json) -> Iterator[Moment]:
    """A call that still runs is left for its hook, or for the next import."""
    if mapping(part.get("state")).get("status") in ("completed", "error"):
        if reason := host.refusal_reason(part):
            yield now.of(reason)
        yield now.of(host.tool_use(part))
