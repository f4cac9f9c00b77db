"""Where Copilot CLI keeps transcripts. A subagent's rows are in its session's."""

import re
from pathlib import Path

from backtrail.base.json_values import Json
from backtrail.hosts.copilot import hooks
from backtrail.hosts.copilot.transcripts import Reader
from backtrail.hosts.history import Rows

_FIRST_ROW = re.compile(r'\{"type": ?"session\.start"')


def user_folder() -> Path:
    return hooks.user_folder()


def folders() -> list[Path]:
    return [user_folder() / "session-state"]


def recognises(first_lines: str) -> bool:
    return bool(_FIRST_ROW.match(first_lines))


def is_a_subagents(path: Path) -> bool:
    return False


def family(path: Path) -> list[Path]:
    return [path]


def reader(bookmark: Json) -> Reader:
    return Reader(bookmark)


def owner_of_notes(folder: Path, roots: list[str], rows: Rows) -> str | None:
    return None
