"""Claude Code transcripts that a repository keeps on a branch of its own."""

import json
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from backtrail.hosts.history import time_of

BRANCH = "entire/checkpoints/v1"

Row = dict[str, Any]


@dataclass
class Session:
    id: str
    cwd: str
    rows: list[Row]

    @property
    def start(self) -> float:
        return next(filter(None, map(time_of, self.rows)))


def git(folder: Path, *arguments: str, check: bool = True) -> bytes:
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True)
    if check and done.returncode:
        raise SystemExit(f"git {' '.join(arguments)}: {done.stderr.decode()}")
    return done.stdout


def ref_of(clone: Path, branch: str) -> str | None:
    names = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
    return next(
        (n for n in names if git(clone, "rev-parse", "-q", "--verify", n, check=False)), None
    )


def sessions(clone: Path, folders: str) -> list[Session]:
    """Oldest first. `folders` is all, commonest or others, by where each session ran."""
    found = list(_longest_of_each(clone))
    ((commonest, _),) = Counter(session.cwd for session in found).most_common(1)
    if folders != "all":
        found = [one for one in found if (one.cwd == commonest) == (folders == "commonest")]
    return sorted(found, key=lambda session: session.start)


def _longest_of_each(clone: Path) -> Iterator[Session]:
    if not (ref := ref_of(clone, BRANCH)):
        raise SystemExit(f"{clone} has no branch {BRANCH}.")
    entries = (line.split() for line in git(clone, "ls-tree", "-rl", ref).decode().splitlines())
    # A copy may lack its largest files, which then have no size.
    sizes = {e[2]: int(e[3]) for e in entries if e[-1].endswith("full.jsonl") and e[3].isdigit()}
    seen = set()
    for blob in sorted(sizes, key=sizes.__getitem__, reverse=True):
        lines = git(clone, "cat-file", "blob", blob).split(b"\n")
        first = next((row for row in _rows(lines) if row.get("sessionId") and row.get("cwd")), None)
        if first and first["sessionId"] not in seen:
            seen.add(first["sessionId"])
            yield Session(first["sessionId"], first["cwd"], list(_rows(lines)))


def _rows(lines: list[bytes]) -> Iterator[Row]:
    for line in lines:
        with suppress(ValueError):
            if isinstance(row := json.loads(line), dict):
                yield row
