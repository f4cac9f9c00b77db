"""What Claude Code loads by itself at a session's start: instructions, rules and its memory."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from backtrail.base.files import read_state
from backtrail.base.json_values import string
from backtrail.hosts.claude_code.client import project_settings_files

_OWN_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_FALLBACK_NAMES = ("AGENTS.md", ".claude/AGENTS.md")
_INDEX_LINES = 200
# Such a rule is loaded only once the agent opens one of those paths.
_HAS_PATHS = re.compile(r"\A---\s*\n(?:(?!---).*\n)*?paths:")


def of_project(top: Path) -> list[str]:
    """Return the files' relative paths. AGENTS.md counts only with no CLAUDE.md here or above."""
    own = (folder / name for folder in (top, *top.parents) for name in _OWN_NAMES)
    users = Path.home() / ".claude" / "CLAUDE.md"
    has_own = any(os.path.isfile(path) and path != users for path in own)
    rules = (path.relative_to(top).as_posix() for path in _rules(top / ".claude"))
    return [*(_OWN_NAMES if has_own else _FALLBACK_NAMES), *rules]


def of_user(user_folder: Path) -> dict[Path, str]:
    paths = user_folder / "CLAUDE.md", *_rules(user_folder)
    return {path: text for path in paths if (text := _read(path))}


def of_memory(user_folder: Path, root: str) -> dict[Path, str]:
    """It loads the start of an index. The files that this lists are returned without text."""
    chosen = chosen_memory_folder([*project_settings_files(root), user_folder / "settings.json"])
    folder = chosen or user_folder / "projects" / re.sub(r"[^A-Za-z0-9]", "-", root) / "memory"
    index = "\n".join(_read(folder / "MEMORY.md").split("\n")[:_INDEX_LINES])
    listed = {folder / name: "" for name in re.findall(r"\]\(([^)\0]+\.md)\)", index)}
    return listed | ({folder / "MEMORY.md": index} if index else {})


def chosen_memory_folder(settings_files: Iterable[Path]) -> Path | None:
    for path in filter(os.path.isfile, settings_files):
        folder = os.path.expanduser(string(read_state(path).get("autoMemoryDirectory")))
        if os.path.isabs(folder):
            return Path(folder)
    return None


def _rules(folder: Path) -> list[Path]:
    return [path for path in folder.glob("rules/**/*.md") if not _HAS_PATHS.match(_read(path))]


def _read(path: Path) -> str:
    with suppress(OSError):
        if os.path.isfile(path):  # a repository may link to a pipe or a device
            return path.read_text(encoding="utf-8", errors="replace")
    return ""
