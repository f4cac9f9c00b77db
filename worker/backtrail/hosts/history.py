"""A client's transcripts. They are read as the payloads that its hooks would have got."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Protocol

from backtrail.base.json_values import Json, string

Rows = Callable[[Path], Iterable[Json]]


@dataclass(frozen=True)
class Moment:
    id: str
    at: float
    payload: Json
    branch: str | None = None
    headless: bool = False
    remote: str = ""  # the URL of the repository
    commit: str = ""  # the commit at which the session began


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

    def moments(self, rows: Iterable[Json]) -> Iterator[Moment]: ...

    def owner_of_notes(self, folder: Path, roots: list[str], rows: Rows) -> str | None:
        """If the client keeps a project's notes in that folder: its path, or else a name."""


def time_of(row: Json) -> float | None:
    try:
        return datetime.fromisoformat(string(row.get("timestamp"))).timestamp()
    except (ValueError, OverflowError):
        return None
