"""A client's transcripts. They are read as the payloads that its hooks would have got.

For what no hook tells, a reader makes up payloads of the same form: see `host.ACTIONS`.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Protocol, runtime_checkable

from backtrail.base.errors import BadInput
from backtrail.base.json_values import Json, string

Rows = Callable[[Path], Iterable[Json]]

LONGEST_LINE = 32 << 20  # The rest of a longer line is skipped.

_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class Moment:
    id: str
    at: float
    payload: Json
    branch: str | None = None
    headless: bool = False
    remote: str = ""  # the URL of the repository
    commit: str = ""  # the commit at which the session began
    is_queued: bool = False  # a prompt that was sent while the agent worked
    is_provisional: bool = False  # the last words so far: a reply, unless a call follows
    former_turn: str | None = None  # under which 0.1.0 imported it

    @property
    def name(self) -> str:
        return string(self.payload.get("hook_event_name"))

    @property
    def call_id(self) -> str:
        return string(self.payload.get("tool_use_id"))

    def named(self, name: str, **fields: object) -> "Moment":
        return replace(self, payload={**self.payload, "hook_event_name": name, **fields})


class Reader(Protocol):
    """Of one file, row by row."""

    def read(self, row: Json) -> Iterator[Moment]: ...

    def finish(self) -> Iterator[Moment]:
        """At the file's end."""

    def bookmark(self, row: Json) -> Json | None:
        """If a new reader could start at this row, which comes next: what it needs. No text."""


class History(Protocol):
    """Each host has a module with these functions."""

    def user_folder(self) -> Path:
        """Notes that lie there hold in every project."""

    def folders(self) -> list[Path]:
        """Of its transcripts; the usual one first."""

    def recognises(self, first_lines: str) -> bool: ...

    def is_a_subagents(self, path: Path) -> bool: ...

    def family(self, path: Path) -> list[Path]:
        """The transcript, and those of its subagents that must be read with it."""

    def reader(self, bookmark: Json) -> Reader:
        """At a file's start, the bookmark is `Host.first_bookmark`."""

    def owner_of_notes(self, folder: Path, roots: list[str], rows: Rows) -> str | None:
        """If the client keeps a project's notes in that folder: its path, or else a name."""


@runtime_checkable
class InADatabase(Protocol):
    """What a history has besides, if its transcript is a database of many sessions."""

    def holds(self, path: Path) -> bool:
        """Whether that SQLite database is its own."""

    def rows(self, path: Path) -> Iterator[Json]:
        """For its reader, one session after the other."""


def moments(reader: Reader, rows: Iterable[Json]) -> Iterator[Moment]:
    for row in rows:
        yield from reader.read(row)
    yield from reader.finish()


def rows_in(line: str) -> Iterator[Json]:
    """Mostly one. Two writers, or one that crashed, leave several, or NULs between them."""
    while line := line.lstrip(" \t\r\n\0"):
        try:
            row, end = _DECODER.raw_decode(line)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "it is nested too deeply")
            raise BadInput(f"it is not JSON ({reason}).") from None
        if not isinstance(row, dict):
            raise BadInput("it is not a JSON object.")
        yield row
        line = line[end:]


def time_of(row: Json) -> float | None:
    try:
        return datetime.fromisoformat(string(row.get("timestamp"))).timestamp()
    except (ValueError, OverflowError):
        return None
