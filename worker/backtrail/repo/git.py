"""The questions that only git itself can answer. Each has an answer for when git cannot."""

import os
import re
import subprocess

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


def _git(root: str, *arguments: str) -> str:
    # Not a repository further up, and no fetching of what a partial clone lacks.
    quiet = {"GIT_CEILING_DIRECTORIES": os.path.dirname(root), "GIT_NO_LAZY_FETCH": "1"}
    try:
        done = subprocess.run(
            ["git", "-C", root, *arguments],
            env={**os.environ, **quiet},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace").strip() if done.returncode == 0 else ""
