"""Which branches are trunks, and which still hold work of their own."""

import functools
import os
from contextlib import suppress

from backtrail.base.git import GitFailed, ask
from backtrail.base.place import Place, common_folder

TRUNKS = ("main", "master", "trunk", "develop", "development", "dev")


def is_trunk(branch: str | None) -> bool:
    """Whether the branch is a trunk. Work on no branch counts as work on one."""
    return not branch or branch in (*TRUNKS, "HEAD")


def is_finished(place: Place, branch: str) -> bool:
    """Whether git shows that the branch was merged into a trunk, or deleted."""
    if not place.in_git or branch == place.branch:
        return False
    with suppress(GitFailed, OSError):
        return branch not in _under_way(place.worktree, _stamp(place))
    return False


def is_deleted(place: Place, branch: str) -> bool:
    """Return whether neither this repository nor a remote has it. This may raise GitFailed."""
    names = (f"refs/heads/{branch}", f"refs/remotes/*/{branch}")
    return place.in_git and not ask(place.worktree, "for-each-ref", "--count=1", *names)


@functools.lru_cache(32)
def _under_way(top: str, _stamp: object) -> set[str]:
    """Return the branches that have commits which no trunk has, or that are checked out."""
    listing = ("for-each-ref", "--format=%(refname:lstrip=2) %(worktreepath)", "refs/heads")
    branches = dict(line.partition(" ")[::2] for line in ask(top, *listing).splitlines())
    apart = [f"--no-merged=refs/heads/{trunk}" for trunk in TRUNKS if trunk in branches]
    unmerged = {line.split()[0] for line in ask(top, *listing, *apart).splitlines()}
    return unmerged | {branch for branch, worktree in branches.items() if worktree}


def _stamp(place: Place) -> object:
    """Return a value that changes with any branch, since writing a ref touches its folder."""
    common = common_folder(place.worktree)
    folders = [folder for folder, _, _ in os.walk(os.path.join(common, "refs", "heads"))]
    folders += [os.path.join(common, name) for name in ("packed-refs", "reftable", "worktrees")]
    return place, *(os.stat(path).st_mtime_ns for path in folders if os.path.exists(path))
