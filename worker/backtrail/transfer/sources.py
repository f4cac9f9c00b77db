"""Finds the files to import, and tells their format and whose notes they hold."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal

from backtrail.base.errors import BadInput
from backtrail.base.json_values import Json
from backtrail.hosts.history import DatabaseHistory
from backtrail.hosts.host import Host
from backtrail.hosts.registry import HOSTS
from backtrail.transfer import jsonl, toon_memory
from backtrail.transfer.incoming import Tally
from backtrail.transfer.markdown_notes import MARKDOWN
from backtrail.transfer.reading_order import in_reading_order
from backtrail.transfer.textfile import lines_of

Format = Literal["jsonl", "claude-mem", "claude-mem export", "toon-memory", "markdown"]

_ANY_SOURCE = (
    "*.jsonl",
    "*.jsonl.zst",
    "*.md",
    "*.markdown",
    "*.mdc",
    "claude-mem.db",
    "data.toon",
)


def usual_places() -> dict[str, Path]:
    claude_mem = Path(os.environ.get("CLAUDE_MEM_DATA_DIR") or "~/.claude-mem").expanduser()
    transcripts = {
        name: next(filter(Path.exists, folders), folders[0])
        for name, host in HOSTS.items()
        if (folders := host.history.folders())
    }
    return {"claude-mem": claude_mem / "claude-mem.db", **transcripts}


def files_of(source: str) -> list[Path]:
    """Return a source's files in the order in which they are to be read."""
    path = usual_places().get(source, Path(source).expanduser())
    if not path.exists():
        names = f"; a source is a path, git, or one of {', '.join(usual_places())}"
        raise BadInput(f"There is nothing at {path}{'' if source in usual_places() else names}.")
    places = (HOSTS[source].history.folders() if source in HOSTS else []) or [path]
    if not path.is_dir():
        return list(filter(Path.exists, places))
    if (path / ".git").exists():  # Not every README of a repository is a note.
        found = [path / "CLAUDE.md", path / "AGENTS.md", path / toon_memory.IN_A_PROJECT]
    else:
        patterns = (HOSTS[source].history.file_patterns if source in HOSTS else ()) or _ANY_SOURCE
        found = [
            file for folder in places for pattern in patterns for file in folder.rglob(pattern)
        ]
    if not (found := [file for file in found if file.is_file()]):
        raise BadInput(f"There is nothing to import in {path}.")
    return in_reading_order(found)


def _is_database_of(host: Host, path: Path) -> bool:
    return isinstance(host.history, DatabaseHistory) and host.history.holds(path)


def format_of(path: Path) -> Format | Host:
    if path.suffix.lower() in MARKDOWN:
        return "markdown"
    if path.suffix in (".gz", ".zip") or (
        path.suffix == ".zst" and not path.name.endswith(".jsonl.zst")
    ):
        raise BadInput(f"{path} is compressed; unpack it first.")
    if not path.is_file():  # a pipe can be read only once
        return "jsonl"
    lines = [line for _, line in islice(lines_of(path), 30) if line.strip()]
    start = "".join(lines)
    if start.startswith("SQLite format 3"):
        return next((host for host in HOSTS.values() if _is_database_of(host, path)), "claude-mem")
    if toon_memory.HEADER.search(start[:200]):
        return "toon-memory"
    if path.suffix == ".toon":
        raise BadInput(f"{path} is not toon-memory's data. If it is encrypted, decrypt it first.")
    with suppress(BadInput):
        if lines and "text" in jsonl.json_object(lines[0]):  # whatever other keys it has
            return "jsonl"
    if re.search(r'"exportedAt"\s*:|"observations"\s*:\s*\[', start[:4000]):
        return "claude-mem export"
    # The default host's sign is the least particular, so it is tried last.
    for host in reversed(HOSTS.values()):
        if host.history.recognises(start):
            return host
    if re.match(r"\s*(\[\s*\{|\{\s*\n\s+\")", start):
        raise BadInput(f"{path} is one JSON value, and not JSONL, which has one object a line.")
    if lines and "{" not in start:
        raise BadInput(f"{path} is not JSONL, a transcript, Markdown (.md) or claude-mem's data.")
    return "jsonl"


def owner_of(folder: Path, roots: list[str]) -> str | None:
    """Return a folder, or else a name, of the project that the notes in that folder are about.

    Return None for the user's own notes, which hold everywhere. `roots` are the known checkouts.
    """
    if any(folder == host.user_folder() for host in HOSTS.values()):
        return None
    for above in (folder, *folder.parents):  # A client may sort its notes into subfolders.
        for host in HOSTS.values():
            if owner := host.history.owner_of_notes(above, roots, _sound_rows):
                return owner
    return folder.as_posix()


def _sound_rows(path: Path) -> Iterator[Json]:
    return (row for _, row in jsonl.objects(path, lines_of(path), Tally()))
