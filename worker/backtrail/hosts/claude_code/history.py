"""Where Claude Code keeps transcripts and notes."""

import os
import re
from itertools import islice
from pathlib import Path

from backtrail.base.json_values import Json, string
from backtrail.hosts.claude_code.client import project_settings_files, settings_file
from backtrail.hosts.claude_code.instructions import chosen_memory_folder
from backtrail.hosts.claude_code.transcripts import Reader
from backtrail.hosts.history import Rows

_ROW = re.compile(r'"(?:parentUuid|leafUuid|sessionId|messageId)": ?(?:"|null)')


def user_folder() -> Path:
    return settings_file(os.environ).parent


def folders() -> list[Path]:
    return [user_folder() / "projects"]


def recognises(first_lines: str) -> bool:
    return bool(_ROW.search(first_lines)) and '"type"' in first_lines


def is_a_subagents(path: Path) -> bool:
    return path.name.startswith("agent-")


def family(path: Path) -> list[Path]:
    return [path, *sorted(path.with_suffix("").glob("subagents/**/agent-*.jsonl"))]


def reader(bookmark: Json) -> Reader:
    return Reader(bookmark)


def owner_of_notes(folder: Path, roots: list[str], rows: Rows) -> str | None:
    return _owner_by_place(folder, roots, rows) or _owner_by_setting(folder, roots)


def _owner_by_setting(folder: Path, roots: list[str]) -> str | None:
    if not os.path.isfile(folder / "MEMORY.md"):  # or a clone could claim any folder
        return None
    return next(
        (r for r in roots if chosen_memory_folder(project_settings_files(r)) == folder), None
    )


def _owner_by_place(folder: Path, roots: list[str], rows: Rows) -> str | None:
    """`memory` lies beside the transcripts, in a folder named after the path with dashes."""
    if folder.name != "memory":
        return None
    for transcript in folder.parent.glob("*.jsonl"):
        for row in islice(rows(transcript), 50):
            if cwd := string(row.get("cwd")):
                return cwd
    if not (spelling := folder.parent.name).startswith("-"):
        return None
    by_spelling = {re.sub(r"[^A-Za-z0-9]", "-", root): root for root in roots}
    return by_spelling.get(spelling, spelling.strip("-"))
