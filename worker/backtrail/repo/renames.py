"""Follows a file that is no longer at its path, one rename at a time."""

import os
from collections.abc import Callable
from dataclasses import astuple, replace
from functools import lru_cache, partial
from typing import Any

from backtrail.base.place import Place, index_file
from backtrail.events.event import FileUse
from backtrail.repo import git, signatures
from backtrail.repo.signatures import Content

MOST_RENAMES, MOST_CANDIDATES = 10, 200
MOST_SHOWN = 10  # of the files that a commit added, as each costs a call of git
# The share of text that a renamed file keeps, as git has it.
SIMILAR = 0.5


def moved_to(place: Place, use: FileUse, since: str | None) -> str | None:
    """Like `current_path`, but git is asked again only when the index or the commit changes."""
    index = index_file(place.worktree)
    moment = os.path.exists(index) and os.path.getmtime(index)
    return _remembered_path(place, since, moment, *astuple(use))


def current_path(place: Place, use: FileUse, since: str | None, moment: object) -> str | None:
    """Return where a file that was seen at the commit `since` is now, or None.

    `moment` is any value that changes when files may have come or gone.
    """
    path = use.path
    for _ in range(MOST_RENAMES):
        read: Callable[[str], str | None] = place.read
        # A file can only have become one that arrived in the same step in which it left.
        if (last := git.show_at(place, "HEAD", path)) is not None:
            arrivals = git.arrivals_since(place, "HEAD", moment)
        elif deletion := git.deletion(place, path, since):
            last = git.show_at(place, f"{deletion.commit}^", path)
            arrivals = git.arrivals_in(place.worktree, deletion.commit)
            arrivals = replace(arrivals, added=_candidates(path, arrivals.added)[:MOST_SHOWN])
            read = partial(git.show_at, place, deletion.commit)
        else:
            break
        successor = arrivals.renamed.get(path) or _most_similar(path, last, arrivals.added, read)
        if not successor:
            break
        if os.path.exists(os.path.join(place.worktree, successor)):
            return successor
        path = successor
    # Where git has the file's history, a mere likeness to some later file says nothing.
    signature = use.signature if path == use.path and last is None else None
    arrivals = git.arrivals_since(place, since, moment)
    for candidate in _candidates(use.path, [*arrivals.renamed.values(), *arrivals.added]):
        if (text := place.read(candidate)) and (
            place.has(candidate, use.fingerprint)
            or (signature and signatures.identifies(signature, Content(text)))
        ):
            return candidate
    return None


@lru_cache(1024)
def _remembered_path(place: Place, since: str | None, moment: object, *use: Any) -> str | None:
    return current_path(place, FileUse(*use), since, moment)


def _most_similar(
    path: str, last: str | None, added: list[str], read: Callable[[str], str | None]
) -> str | None:
    """Return the added file with most of the same words. Git misses an untracked rename."""
    if not last:
        return None
    before, shares = Content(last).shingles, {}
    for candidate in _candidates(path, added):
        now = Content(read(candidate) or "").shingles
        shares[candidate] = len(before & now) / max(len(before), len(now))
    similar = (candidate for candidate, share in shares.items() if share >= SIMILAR)
    return max(similar, key=shares.__getitem__, default=None)


def _candidates(path: str, added: list[str]) -> list[str]:
    """Return the added files with the same ending, and first those with the same name."""
    name, ending = os.path.basename(path), os.path.splitext(path)[1]
    alike = (other for other in added if other.endswith(ending))
    return sorted(alike, key=lambda other: not other.endswith(name))[:MOST_CANDIDATES]
