"""Where Gemini CLI keeps transcripts."""

import os
import re
from contextlib import suppress
from pathlib import Path

from backtrail.base.json_values import Json
from backtrail.hosts.gemini.transcripts import Reader
from backtrail.hosts.history import Rows

_HEADER = re.compile(r'\{"sessionId": ?"([\w-]+)", ?"projectHash":')


def user_folder() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"


def folders() -> list[Path]:
    return [user_folder() / "tmp"]


def recognises(first_lines: str) -> bool:
    return bool(_HEADER.match(first_lines))


def is_a_subagents(path: Path) -> bool:
    return path.parent.parent.name == "chats" and not path.name.startswith("session-")


def family(path: Path) -> list[Path]:
    with suppress(OSError):
        if path.is_file() and not is_a_subagents(path):
            with path.open(encoding="utf-8", errors="replace") as file:
                if header := _HEADER.match(file.readline(200)):
                    return [path, *sorted(path.with_name(header[1]).glob("*.jsonl"))]
    return [path]


def reader(bookmark: Json) -> Reader:
    return Reader(bookmark)


def owner_of_notes(folder: Path, roots: list[str], rows: Rows) -> str | None:
    """A project's folder in `tmp` holds its memory, and a file that names the project."""
    if (folder.parent.parent.name, folder.parent.name) != (".gemini", "tmp"):
        return None
    with suppress(OSError):
        if root := (folder / ".project_root").read_text(encoding="utf-8", errors="replace").strip():
            return root
    return folder.name
