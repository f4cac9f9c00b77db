"""Cursor's transcripts are not read: their form is not known."""

from pathlib import Path

from backtrail.base.errors import BadInput
from backtrail.base.json_values import Json
from backtrail.hosts.history import Reader, Rows


def user_folder() -> Path:
    return Path.home() / ".cursor"


def folders() -> list[Path]:
    return []


def recognises(first_lines: str) -> bool:
    return False


def is_a_subagents(path: Path) -> bool:
    return False


def family(path: Path) -> list[Path]:
    return [path]


def reader(bookmark: Json) -> Reader:
    raise BadInput("Cursor's transcripts cannot be read.")


def owner_of_notes(folder: Path, roots: list[str], rows: Rows) -> str | None:
    return None
