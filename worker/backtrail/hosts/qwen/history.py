"""Where Qwen Code keeps transcripts."""

import os
import re
from pathlib import Path

from backtrail.base.json_values import Json
from backtrail.hosts.history import Rows
from backtrail.hosts.qwen.transcripts import Reader

_ROW = re.compile(r'"message": ?\{"role": ?"\w+", ?"parts"|"subtype": ?"\w+", ?"systemPayload"')


def user_folder() -> Path:
    return Path(os.environ.get("QWEN_HOME") or "~/.qwen").expanduser()


def folders() -> list[Path]:
    return [Path(os.environ.get("QWEN_RUNTIME_DIR") or user_folder()).expanduser() / "projects"]


def recognises(first_lines: str) -> bool:
    return '"parentUuid"' in first_lines and bool(_ROW.search(first_lines))


def is_a_subagents(path: Path) -> bool:
    return path.parent.parent.name == "subagents"


def family(path: Path) -> list[Path]:
    return [path, *sorted((path.parent.parent / "subagents" / path.stem).glob("agent-*.jsonl"))]


def reader(bookmark: Json) -> Reader:
    return Reader(bookmark)


def owner_of_notes(folder: Path, roots: list[str], rows: Rows) -> str | None:
    return None
