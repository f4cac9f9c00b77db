"""Where Codex keeps transcripts."""

import os
import re
from contextlib import suppress
from pathlib import Path

from backtrail.hosts.codex.transcripts import moments as moments
from backtrail.hosts.history import Rows

_ROW = re.compile(r'"type": ?"(?:session_meta|event_msg|response_item)"')
_SUBAGENT = re.compile(rb'"source": ?\{"subagent"')


def user_folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()


def folders() -> list[Path]:
    return [user_folder() / "sessions", user_folder() / "archived_sessions"]


def recognises(first_lines: str) -> bool:
    return bool(_ROW.search(first_lines))


def is_a_subagents(path: Path) -> bool:
    if path.name.startswith("rollout-"):
        with suppress(OSError), path.open("rb") as file:
            return bool(_SUBAGENT.search(file.readline()))
    return False


def family(path: Path) -> list[Path]:
    return [path]


def owner_of_notes(folder: Path, roots: list[str], rows: Rows) -> str | None:
    return None
