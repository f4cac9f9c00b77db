"""Where history is kept, and what a file is."""

import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal

from backtrail.edge.claude_client import settings_file
from backtrail.edge.errors import BadInput
from backtrail.transfer import jsonl
from backtrail.transfer.textfile import numbered_lines

Format = Literal["jsonl", "claude-code", "codex", "claude-mem", "claude-mem export", "markdown"]

_CLAUDE_CODE = re.compile(r'"(?:parentUuid|leafUuid|sessionId|messageId)": ?(?:"|null)')
_CODEX = re.compile(r'"type": ?"(?:session_meta|event_msg|response_item)"')
_CODEX_SUBAGENT = re.compile(rb'"source": ?\{"subagent"')


def codex_folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()


def usual_places() -> dict[str, Path]:
    claude_mem = Path(os.environ.get("CLAUDE_MEM_DATA_DIR") or "~/.claude-mem").expanduser()
    return {
        "claude-mem": claude_mem / "claude-mem.db",
        "claude-code": settings_file(os.environ).parent / "projects",
        "codex": codex_folder() / "sessions",
    }


def files_of(source: str) -> list[Path]:
    """A session comes before its forks and its subagents, whose privacy it decides."""
    path = usual_places().get(source, Path(source).expanduser())
    if not path.exists():
        names = f"; a source is a path, git, or one of {', '.join(usual_places())}"
        raise BadInput(f"There is nothing at {path}{names * (source not in usual_places())}.")
    if not path.is_dir():
        return [path]
    if (path / ".git").exists():  # and not every README in it
        found = [path / "CLAUDE.md", path / "AGENTS.md"]
    else:
        found = [
            file
            for pattern in ("*.jsonl", "*.jsonl.zst", "*.md", "claude-mem.db")
            for file in path.rglob(pattern)
        ]
        if source == "codex":
            found += path.with_name("archived_sessions").rglob("*.jsonl")
    if not (found := [file for file in found if file.is_file()]):
        raise BadInput(f"There is nothing to import in {path}.")
    return sorted(found, key=lambda file: (is_a_subagents(file), file.stat().st_mtime))


def is_a_subagents(path: Path) -> bool:
    if path.name.startswith("rollout-"):
        with suppress(OSError), path.open("rb") as file:
            return bool(_CODEX_SUBAGENT.search(file.readline()))
    return path.name.startswith("agent-")


def format_of(path: Path) -> Format:
    if path.suffix.lower() in (".md", ".markdown", ".mdc"):
        return "markdown"
    if path.suffix in (".zst", ".gz", ".zip"):
        raise BadInput(f"{path} is compressed; unpack it first.")
    if not path.is_file():  # a pipe can be read only once
        return "jsonl"
    lines = [line for _, line in islice(numbered_lines(path), 30) if line.strip()]
    start = "".join(lines)
    if start.startswith("SQLite format 3"):
        return "claude-mem"
    with suppress(BadInput):
        if lines and "text" in jsonl.json_object(lines[0]):  # whatever other keys it has
            return "jsonl"
    if re.search(r'"exportedAt"\s*:|"observations"\s*:\s*\[', start[:4000]):
        return "claude-mem export"
    if _CODEX.search(start):
        return "codex"
    if _CLAUDE_CODE.search(start) and '"type"' in start:
        return "claude-code"
    if re.match(r"\s*(\[\s*\{|\{\s*\n\s+\")", start):
        raise BadInput(f"{path} is one JSON value, and not JSONL, which has one object a line.")
    if lines and "{" not in start:
        raise BadInput(f"{path} is not JSONL, a transcript, Markdown (.md) or claude-mem's data.")
    return "jsonl"
