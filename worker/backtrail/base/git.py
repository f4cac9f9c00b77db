"""Runs git, and asks it which repository a folder holds. A failure of git is never a "no"."""

from __future__ import annotations

import os
import re
import subprocess
import time
from dataclasses import dataclass

from backtrail.base.errors import BacktrailError
from backtrail.base.place import common_folder, jujutsu_store

TIMEOUT = 10
# After a timeout, a folder is left alone for so long, or every event would wait for the next.
REST_SECONDS = 30

_REMOTE = re.compile(r"(?:\w[\w+.-]*://)?(?:[^/]*@)?([^/:@]+)(?::\d+(?=/))?[:/]+(.+?)(?:\.git)?/*")
# A process that a git hook started has these, and they would lead to that hook's repository.
_MISLEADING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
# Nothing is written into the repository, and no monitor is started.
_READ_ONLY = (
    *("--no-optional-locks", "--literal-pathspecs"),
    *("-c", "core.fsmonitor=false", "-c", "diff.autoRefreshIndex=false"),
)

_resting_until: dict[str, float] = {}


class GitFailed(BacktrailError):
    """Git gave no answer. Where git spoke, the message is its own, with its remedy."""


@dataclass(frozen=True)
class Lineage:
    """Holds what all clones of a repository have in common, as far as it is known."""

    first_commit: str | None = None
    remotes: frozenset[str] = frozenset()

    def shares_remote(self, other: Lineage) -> bool:
        return bool(self.remotes & other.remotes)

    def contradicts(self, other: Lineage) -> bool:
        return bool(self.remotes and other.remotes) and not self.shares_remote(other)

    def matches(self, other: Lineage) -> bool:
        """Two repositories made from one template share a first commit; their remotes part them."""
        shares_history = bool(self.first_commit) and self.first_commit == other.first_commit
        return self.shares_remote(other) or (shares_history and not self.contradicts(other))


def lineage(root: str) -> Lineage:
    return Lineage(first_commit(root), remotes(root))


def first_commit(root: str) -> str | None:
    """Return the repository's first commit, or None if it has none or is a shallow clone."""
    if ask(root, "rev-parse", "--is-shallow-repository") == "true":
        return None
    # Jujutsu's own store has no HEAD, and a commit without a parent may be a mere draft there.
    tip = ask(root, "rev-parse", "--quiet", "--verify", "HEAD")
    tip = tip or ask(root, "rev-list", "-1", "--min-parents=1", "--all")
    return ask(root, "rev-list", "--max-parents=0", "--first-parent", tip, "--") if tip else None


def has_commit(root: str, commit: str) -> bool:
    name = f"{commit}^{{commit}}"
    return commit.isalnum() and bool(ask(root, "rev-parse", "--quiet", "--verify", name))


def remotes(root: str) -> frozenset[str]:
    """Return the origin, or else all remotes. Unrelated repositories may share an upstream."""
    # Git is run from outside, because it reads a named file even in a repository it refuses.
    file = os.path.join(common_folder(root), "config")
    lines = ask("/", "config", "--file", file, "--get-regexp", r"^remote\..*\.url$").splitlines()
    origins = [line for line in lines if line.startswith("remote.origin.")]
    return remote_names(*(line.partition(" ")[2] for line in origins or lines))


def remote_names(*urls: str) -> frozenset[str]:
    """Return each URL as `host/path`, so that its SSH and HTTPS spellings agree."""
    matches = [_REMOTE.fullmatch(url) for url in urls if ":" in url and not url.startswith("file:")]
    return frozenset(f"{match[1]}/{match[2]}".lower() for match in matches if match)


def ask(top: str, *arguments: str) -> str:
    return run(top, *arguments).decode(errors="replace").strip()


def run(top: str, *arguments: str, given: bytes = b"") -> bytes:
    """Run git in the checkout at `top`, and return its output. Status 1 is git's "no"."""
    too_slow = GitFailed(f"git did not answer within {TIMEOUT} seconds")
    if time.monotonic() < _resting_until.get(top, 0):
        raise too_slow
    store = jujutsu_store(top)
    where = ["-C", store, "--work-tree", top] if store else ["-C", top]
    env = {name: value for name, value in os.environ.items() if name not in _MISLEADING}
    # Git must not find a repository further up, or fetch what a partial clone lacks.
    env |= {"GIT_CEILING_DIRECTORIES": os.path.dirname(store or top), "GIT_NO_LAZY_FETCH": "1"}
    command = ["git", *where, *_READ_ONLY, *arguments]
    try:
        done = subprocess.run(command, env=env, input=given, capture_output=True, timeout=TIMEOUT)
    except subprocess.TimeoutExpired:
        _resting_until[top] = time.monotonic() + REST_SECONDS
        raise too_slow from None
    except (OSError, ValueError) as error:
        raise GitFailed(f"git could not be run: {error}") from None
    if done.returncode == 0 or (done.returncode == 1 and not done.stderr):
        return done.stdout
    said = " ".join(done.stderr.decode(errors="replace").split())
    raise GitFailed(f"git says: {said}" if said else f"git ended with status {done.returncode}")
