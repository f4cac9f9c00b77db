"""What git says of a checkout's history. Each question raises GitFailed if git gives no answer."""

import functools
import io
import os
from contextlib import suppress
from dataclasses import dataclass, field, replace

from backtrail.base.git import GitFailed, ask, has_commit, run
from backtrail.base.place import Place, reftables

_CHANGES = ("-z", "-M", "--name-status", "--diff-filter=AR")
# A branch may have no commit yet, and a record's commit may have been rebased away.
_LOG = ("log", "--no-show-signature", "--no-renames", "--no-follow", "--ignore-missing", "HEAD")


@dataclass(frozen=True)
class Deletion:
    commit: str
    subject: str


@dataclass(frozen=True)
class Blame:
    """The commit that last changed a line."""

    commit: str
    subject: str
    at: float
    path: str  # The line was in this file then.


@dataclass
class Arrivals:
    renamed: dict[str, str] = field(default_factory=dict)  # from the old path to the new
    added: list[str] = field(default_factory=list)


def with_head(place: Place, at: float = float("inf")) -> Place:
    """Add the branch and the commit from a reftable, unless a ref has changed since `at`."""
    if place.branch or place.commit or not place.in_git:
        return place
    with suppress(GitFailed, OSError):  # they stay unknown
        tables = [os.stat(path) for path in reftables(place.worktree)]
        if tables and all(table.st_mtime <= at for table in tables):
            stamps = [(table.st_ino, table.st_mtime_ns) for table in tables]
            branch, commit = _head(place.worktree, *stamps)
            return replace(place, branch=branch or None, commit=commit or None)
    return place


def show(place: Place, name: str) -> str | None:
    """Return the text of a blob, or None if git does not have it."""
    return next((blob.decode(errors="replace") for blob in _blobs(place, [name])), None)


def show_at(place: Place, commit: str, path: str) -> str | None:
    return show(place, f"{commit}:{path}")


def versions(place: Place, path: str, limit: int) -> list[bytes]:
    """Return what the file has held on this branch, the newest first."""
    lines = _log(place, "--format=", "--raw", "--no-abbrev", f"-{limit}", "--", path).splitlines()
    return _blobs(place, [line.split()[3] for line in lines if line.startswith(":")])


def former_paths(place: Place, path: str) -> list[str]:
    """Return the paths that a file had before it was renamed, in a commit or not."""
    renamed = arrivals_since(place, "HEAD", object()).renamed if place.in_git else {}
    committed = next((old for old, new in renamed.items() if new == path), path)
    listing = _log(place, "--follow", "-M", "--format=", "--name-only", "-z", "--", committed)
    return [one for one in dict.fromkeys([committed, *_paths(listing)]) if one != path]


def blame(place: Place, path: str, line: int) -> Blame | None:
    """Return None for a line that is not committed. Spaces and moves are no change."""
    options = ("--porcelain", "-w", "-M", "-C", f"-L{line},{line}")
    listing = ask(place.worktree, "-c", "core.quotePath=false", "blame", *options, "--", path)
    commit = listing.partition(" ")[0]
    facts = dict(one.partition(" ")[::2] for one in listing.split("\n"))
    if not commit.strip("0"):
        return None
    return Blame(commit, facts["summary"], float(facts["committer-time"]), facts["filename"])


def deletion(place: Place, path: str, since: str | None = None) -> Deletion | None:
    """Return the last commit that deleted the file or renamed it away."""
    after = [f"^{since}"] if since and since.isalnum() else []
    options = ("-1", "--full-history", "--diff-filter=D", "--format=%H %s")
    commit, _, subject = _log(place, *after, *options, "--", path).partition(" ")
    return Deletion(commit, subject) if commit else None


@functools.lru_cache(128)
def arrivals_in(top: str, commit: str) -> Arrivals:
    return _arrivals(ask(top, "diff-tree", "-r", "--no-commit-id", *_CHANGES, commit, "--"))


@functools.lru_cache(32)
def arrivals_since(place: Place, commit: str | None, _moment: object) -> Arrivals:
    """Return the files that came since that commit, untracked ones too. Without it, all did."""
    top = place.worktree
    if commit and has_commit(top, commit):
        arrivals = _arrivals(ask(top, "diff-index", "--cached", *_CHANGES, commit, "--"))
    else:
        arrivals = Arrivals(added=_paths(ask(top, "ls-files", "-z")))
    untracked = ask(top, "ls-files", "-z", "--others", "--exclude-standard", "--exclude=.jj")
    arrivals.added += _paths(untracked)
    return arrivals


@functools.lru_cache(64)
def _head(top: str, *_stamps: object) -> tuple[str, str]:
    branch = ask(top, "symbolic-ref", "--quiet", "HEAD").removeprefix("refs/heads/")
    return branch, ask(top, "rev-parse", "--quiet", "--verify", "HEAD")


def _log(place: Place, *arguments: str) -> str:
    return ask(place.worktree, *_LOG, *arguments) if place.in_git else ""


def _blobs(place: Place, names: list[str]) -> list[bytes]:
    """Return the blobs that exist. Only in a batch does git tell a missing one from a failure."""
    asked = os.fsencode("".join(f"{name}\n" for name in names if "\n" not in name))
    if not asked or not place.in_git:
        return []
    answer = io.BytesIO(
        run(place.worktree, "cat-file", "--batch=%(objecttype) %(objectsize)", given=asked)
    )
    blobs = []
    for header in answer:
        kind, _, size = header.strip().rpartition(b" ")
        if size.isdigit():
            content = answer.read(int(size) + 1)[:-1]
            if kind == b"blob":
                blobs.append(content)
    return blobs


def _arrivals(listing: str) -> Arrivals:
    arrivals, fields = Arrivals(), iter(_paths(listing))
    for status in fields:
        path = next(fields)
        if status.startswith("R"):
            arrivals.renamed[path] = next(fields)
        else:
            arrivals.added.append(path)
    return arrivals


def _paths(listing: str) -> list[str]:
    return list(filter(None, listing.split("\0")))
