"""The questions that only git itself can answer. Each has an answer for when git cannot."""

import functools
import os
import re
import subprocess

from backtrail.edge.place import Place

TIMEOUT = 10

_REMOTE = re.compile(r"(?:\w[\w+.-]*://)?(?:[^/]*@)?([^/:@]+)(?::\d+(?=/))?[:/]+(.+?)(?:\.git)?/*")


def first_commit(root: str) -> str | None:
    """What all clones have in common. A shallow one does not know it."""
    if _git(root, "rev-parse", "--is-shallow-repository") == "true":
        return None
    return _git(root, "rev-list", "--max-parents=0", "--first-parent", "HEAD") or None


def has_commit(root: str, commit: str) -> bool:
    return _git(root, "cat-file", "-t", commit) == "commit"


def remotes(root: str) -> frozenset[str]:
    """As `host/path`, without credentials, so that SSH and HTTPS spellings agree.

    Beside an origin, the others say nothing: many repositories have one template as upstream.
    """
    lines = _git(root, "config", "--local", "--get-regexp", r"^remote\..*\.url$").splitlines()
    origins = [line for line in lines if line.startswith("remote.origin.")]
    urls = [line.partition(" ")[2] for line in origins or lines]
    matches = [_REMOTE.fullmatch(url) for url in urls if ":" in url and not url.startswith("file:")]
    return frozenset(f"{match[1]}/{match[2]}".lower() for match in matches if match)


def show(root: str, name: str) -> str | None:
    """The text of a blob, by its id or as `commit:path`."""
    return None if name.startswith("-") else _run(root, "cat-file", "blob", name)


def versions(root: str, path: str, limit: int) -> list[str]:
    """The blob ids that the file has had on this branch, newest first."""
    options = ("--format=", "--raw", "--no-abbrev", "--no-renames", f"-{limit}")
    lines = _git(root, "log", *options, "--", path).splitlines()
    return [line.split()[3] for line in lines if line.startswith(":")]


def deletion(root: str, path: str) -> str:
    """The subject of the commit that deleted it."""
    return _git(root, "log", "-1", "--diff-filter=D", "--format=%s", "--", path)


@functools.lru_cache(32)
def arrivals(place: Place, commit: str | None, *_state: object) -> tuple[dict[str, str], list[str]]:
    """Since that commit: the old and new names of renamed files, and all files that are new."""
    top, renames = place.worktree, {}
    new = _git(top, "ls-files", "-z", "--others", "--exclude-standard").split("\0")
    if commit and commit.isalnum() and has_commit(top, commit):
        listed = _git(top, "diff", "-z", "-M", "--name-status", "--diff-filter=AR", commit, "--")
        fields = iter(listed.split("\0"))
        for status in filter(None, fields):
            new.append(next(fields))
            if status.startswith("R"):
                renames[new.pop()] = next(fields)
    else:
        new += _git(top, "ls-files", "-z").split("\0")
    return renames, list(filter(None, new))


def _git(root: str, *arguments: str) -> str:
    return (_run(root, *arguments) or "").strip()


def _run(root: str, *arguments: str) -> str | None:
    # Not a repository further up, and no fetching of what a partial clone lacks.
    quiet = {"GIT_CEILING_DIRECTORIES": os.path.dirname(root), "GIT_NO_LAZY_FETCH": "1"}
    # Nothing is written into the repository, and no monitor is started.
    options = ["--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false"]
    options += ["-c", "diff.autoRefreshIndex=false"]
    try:
        done = subprocess.run(
            ["git", "-C", root, *options, *arguments],
            env={**os.environ, **quiet},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired, ValueError):
        return None
    return done.stdout.decode(errors="replace") if done.returncode == 0 else None
