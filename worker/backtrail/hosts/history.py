"""Finds a client's transcripts and reads them. No hook loads this, so it may use libraries."""

import json
import sqlite3
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import ClassVar

from backtrail.base.errors import BadInput
from backtrail.base.json_values import Json, items, mapping, string
from backtrail.hosts.moments import Moment, Narration, Reply

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Rows = Callable[[Path], Iterable[Json]]

LONGEST_LINE = 32 << 20  # The rest of a longer line is skipped.
# Hooks and a compaction may run between the typing of a prompt and its row.
TYPING_LEAD_SECONDS = 600

_DECODER = json.JSONDecoder(strict=False)


class LatestWords:
    """Holds what the agent said last, until the next rows show whether it was a reply."""

    def __init__(self) -> None:
        self.text = ""
        self._said_at: Moment | None = None

    def hold(self, now: Moment, text: str) -> None:
        self._said_at, self.text = now, text

    def as_reply(self) -> list[Moment]:
        replies = [self._said_at.of(Reply(self.text))] if self._said_at else []
        self._said_at, self.text = None, ""
        return replies

    def as_narration(self) -> list[Moment]:
        """A subagent's narration is left out, since its report says what it found."""
        narration = Narration(self.text)
        return [one.of(narration) for one in self.as_reply() if not one.subagent]


@dataclass
class ReaderState:
    """Holds what earlier rows have said, for a client that does not repeat it in each row."""

    session: str = ""
    turn: str = ""
    subagent: str = ""
    cwd: str = ""
    headless: bool = False
    is_background: bool = False
    branch: str = ""
    remote: str = ""
    commit: str = ""

    def moment(self, id: str, at: float) -> Moment:
        return Moment(id, at, **{one.name: getattr(self, one.name) for one in fields(ReaderState)})


class Reader(ABC):
    """Reads one transcript, row by row."""

    def __init__(self) -> None:
        self._words = LatestWords()

    @abstractmethod
    def read(self, row: Json) -> Iterator[Moment]: ...

    def finish(self) -> Iterator[Moment]:
        """Yield what is still held back at the file's end."""
        yield from self._words.as_reply()

    def bookmark(self, row: Json) -> Json | None:
        """Return what a new reader needs to start at this row, or None if it cannot start there.

        This is called before the row is read. The bookmark is stored, so it holds no message.
        """
        return None

    def read_all(self, rows: Iterable[Json]) -> Iterator[Moment]:
        for row in rows:
            yield from self.read(row)
        yield from self.finish()


class History:
    """A client's transcripts. The defaults fit a client whose transcripts are not read."""

    subfolders: ClassVar[tuple[str, ...]] = ()  # of the user's folder, the usual one first
    file_patterns: ClassVar[tuple[str, ...]] = ()  # if those also hold files that are not to import

    def __init__(self, user_folder: Callable[[], Path]) -> None:
        self._user_folder = user_folder

    def folders(self) -> list[Path]:
        return [self._user_folder() / name for name in self.subfolders]

    def recognises(self, first_lines: str) -> bool:
        """Whether a file that begins so is one of its transcripts."""
        return False

    def is_a_subagents(self, path: Path) -> bool:
        return False

    def family(self, path: Path) -> list[Path]:
        """Return the transcript, and those of its subagents that must be read with it."""
        return [path]

    def start_time(self, path: Path) -> float | None:
        """Return when that session began, if the order of an import depends on it."""
        return None

    def first_bookmark(self, path: Path) -> Json:
        """Return what a reader needs at the file's start, and only the file's place tells."""
        return {}

    def reader(self, bookmark: Json) -> Reader:
        raise BadInput("This client's transcripts cannot be read.")

    def account_of(self, path: Path) -> str:
        """Return the sign-in under which the transcript was written, or "" for the usual one."""
        return ""

    def owner_of_notes(self, folder: Path, roots: list[str], rows: Rows) -> str | None:
        """If the client keeps a project's notes in that folder, return its path or else a name."""
        return None


class DatabaseHistory(History, ABC):
    """A history that is one SQLite database of many sessions."""

    @abstractmethod
    def holds(self, path: Path) -> bool:
        """Whether that database is this client's."""

    @abstractmethod
    def rows(self, path: Path) -> Iterator[Json]:
        """Yield the rows for its reader, one session after the other."""


class TypingLog:
    """The `logs.json` in which Gemini CLI and Qwen Code note each line typed at their terminal."""

    def __init__(self, path: Path | str) -> None:
        self._entries: list[Json] = []
        with suppress(OSError, ValueError, RecursionError):
            self._entries = list(map(mapping, items(json.loads(Path(path).read_bytes()))))

    def lines_before(self, at: float, session: str | None = None) -> list[str]:
        """Return what was typed shortly before that time, in order."""
        return [
            string(entry.get("message")).strip()
            for entry in self._entries
            if session in (None, entry.get("sessionId"))
            and 0 <= at - (time_of(entry) or 0) <= TYPING_LEAD_SECONDS
        ]


def time_of(row: Json) -> float | None:
    try:
        return datetime.fromisoformat(string(row.get("timestamp"))).timestamp()
    except (ValueError, OverflowError):
        return None


def rows_in(line: str) -> Iterator[Json]:
    """Yield a line's JSON objects. Two writers, or a crash, can leave several on one line."""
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


def unpacked_lines(path: Path) -> Iterator[str]:
    """Yield the lines of a file that is packed with Zstandard, as Codex packs older transcripts."""
    try:
        with zstd.open(path, "rt", encoding="utf-8", errors="replace") as file:
            yield from file
    except (zstd.ZstdError, EOFError, OSError) as error:
        raise BadInput(f"{path} cannot be unpacked: {error}") from None


@contextmanager
def read_only(path: Path) -> Iterator[sqlite3.Connection]:
    """Open another program's database."""
    # Without a log beside it nobody is writing, and `immutable` then creates no files there.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as db:
            db.row_factory = sqlite3.Row
            db.text_factory = lambda data: data.decode(errors="replace")
            yield db
    except sqlite3.DatabaseError as error:
        raise BadInput(f"{path} cannot be read: {error}.") from None


def tables_of(db: sqlite3.Connection) -> set[str]:
    return {row[0] for row in db.execute("select name from sqlite_master")}
