"""Where Codex keeps transcripts."""

import os
import re
from contextlib import suppress
from pathlib import Path

from backtrail.base.errors import BadInput
from backtrail.base.json_values import Json
from backtrail.hosts.codex.transcripts import Reader
from backtrail.hosts.history import Rows
from backtrail.hosts.packed import unpacked_lines

_ROW = re.compile(r'"type": ?"(?:session_meta|event_msg|response_item)"|"record_type": ?"state"')
_SUBAGENT = re.compile(r'"source": ?\{"subagent"')


def user_folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()


def folders() -> list[Path]:
    return [user_folder() / "sessions", user_folder() / "archived_sessions"]


def recognises(first_lines: str) -> bool:
    return bool(_ROW.search(first_lines))


def is_a_subagents(path: Path) -> bool:
    if path.name.startswith("rollout-"):
        with suppress(OSError, BadInput), path.open(encoding="utf-8", errors="replace") as file:
            lines = unpacked_lines(path) if path.suffix == ".zst" else file
            return bool(_SUBAGENT.search(next(lines, "")))
    return False


def family(path: Path) -> list[Path]:
    return [path]


def reader(bookmark: Json) -> Reader:
    return Reader(bookmark)


def owner_of_notes(folder: Path, roots: list[str], rows: Rows) -> str | None:
    return None
