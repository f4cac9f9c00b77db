"""A repository's commits, as observations."""

import re
import subprocess
from collections.abc import Iterator
from itertools import groupby

from backtrail.base.errors import BadInput
from backtrail.base.uids import stable_uid
from backtrail.transfer import jsonl
from backtrail.transfer.incoming import Incoming

MOST_FILES = 50

_TYPES = {"fix": "bugfix", "feat": "feature", "add": "feature", "refactor": "refactor"}


def read(worktree: str, project: str) -> Iterator[Incoming]:
    command = ["git", "-C", worktree, "-c", "core.quotePath=false", "log", "--reverse"]
    command += ["--no-merges", "--raw", "--no-abbrev", "--no-renames", "--no-show-signature"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, "--format=%x01%H %aI%n%B%x02"], **pipes) as git:  # type: ignore[call-overload]
        number = 0

        def commit_of(line: bytes) -> int:
            nonlocal number
            number += bool(re.match(rb"\x01[0-9a-f]{40,64} \S+$", line))
            return number

        for _, lines in groupby(git.stdout, commit_of):
            yield _observation(b"".join(lines).decode(errors="replace"), project)
        if git.wait():
            raise BadInput(f"git says: {git.stderr.read().decode(errors='replace').strip()}.")


def _observation(entry: str, project: str) -> Incoming:
    message, _, changes = entry[1:].rpartition("\2")
    heading, _, message = message.partition("\n")
    (commit, when), (subject, _, body) = heading.split(), message.strip().partition("\n")
    files = re.findall(r"(?m)^:\d+ \d+ \w+ (\w+) [^D]\t(.+)", changes)[:MOST_FILES]
    verb = re.match(rf"({'|'.join(_TYPES)})(?:e?[sd])?\b", subject.lower())
    return jsonl.parse(
        {
            "uid": stable_uid("commit", commit),
            "kind": "observation",
            "type": _TYPES[verb[1]] if verb else "change",
            "project": project,
            "agent": "git",
            "created_at": when,
            "commit": commit,
            "title": subject,
            "text": body.strip() or subject,
            "files": [
                {"path": path, "changed": False, "fingerprint": blob} for blob, path in files
            ],
        },
        now=0,  # a commit has its own time
    )
