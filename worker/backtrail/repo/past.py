"""Where an imported session took place. Its worktree may be gone."""

import functools
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from backtrail.base import git
from backtrail.base.git import GitFailed, Lineage
from backtrail.base.place import Place, locate
from backtrail.base.system.paths import real
from backtrail.events.switches import Switches
from backtrail.hosts.registry import HOSTS
from backtrail.model import Project
from backtrail.repo.identity import Projects
from backtrail.store import projects
from backtrail.store.database import Store
from backtrail.store.projects import Checkout

_WORKTREES = [
    re.compile(pattern)
    for pattern in (
        r"(?P<root>.+?)/\.worktrees/[^/]+",
        *(pattern for host in HOSTS.values() for pattern in host.worktree_patterns),
    )
]


@dataclass(frozen=True)
class PastPlace:
    place: Place
    project: Callable[[], Project]  # which is made only when something is stored in it


class PastPlaces:
    def __init__(self, store: Store, switches: Switches) -> None:
        self._store, self._switches, self.projects = store, switches, Projects(store)

    def find(self, folder: str, remote: str, commit: str) -> PastPlace:
        """Place a session by its folder, and by the remote and commit that its transcript names."""
        place = place_by_path(folder)
        if not place.in_git:
            lineage = Lineage(None, git.remote_names(remote))
            if found := self._by_clues(place, lineage, commit):
                return found
        return PastPlace(place, functools.cache(lambda: self.projects.at(place)))

    def _by_clues(self, place: Place, lineage: Lineage, commit: str) -> PastPlace | None:
        named = _worktree_with("name", place.worktree)
        top, name = (named[0], named["name"]) if named else (place.worktree, "")
        if not (lineage.remotes or commit or name):
            return None
        with self._store.reading() as db:
            known = projects.checkouts(db)
        if excluded := _recognised(self._excluded, lineage, commit, name):
            known = [excluded]
        if same := _recognised(known, lineage, commit, name):
            roots = [c.root for c in known if c.project == same.project]
            root = next(filter(self._switches.excludes_folders, roots), same.root)
            return PastPlace(Place(root, top, True), lambda: same.project)
        is_known_folder = any(checkout.root == place.root for checkout in known)
        if is_known_folder or not (lineage.remotes or name):
            return None
        project = functools.cache(lambda: self.projects.of_missing(name, top, lineage.remotes))
        return PastPlace(Place(place.root, top, True), project)

    @functools.cached_property
    def _excluded(self) -> list[Checkout]:
        """List the excluded repositories, of which the store may know nothing."""
        checkouts = []
        for root in self._switches.excluded_repositories():
            remotes: frozenset[str] = frozenset()
            with suppress(GitFailed):
                remotes = git.remotes(root)
            checkouts.append(Checkout(Project(0, root), root, None, remotes))
        return checkouts


def place_by_path(folder: str) -> Place:
    place = locate(folder)
    inside = _worktree_with("root", real(folder))
    if inside and not place.worktree.startswith(inside[0]):  # the repository around it
        return Place(place.root, inside[0], True)
    return Place(inside["root"], inside[0]) if inside and not place.in_git else place


def _worktree_with(group: str, folder: str) -> re.Match[str] | None:
    matches = (pattern.match(folder) for pattern in _WORKTREES if group in pattern.groupindex)
    return next(filter(None, matches), None)


def _recognised(
    checkouts: list[Checkout], lineage: Lineage, commit: str, name: str
) -> Checkout | None:
    """Find a checkout by its remote, or by a commit or a name that only one project has."""
    if by_remote := [c for c in checkouts if c.lineage.shares_remote(lineage)]:
        return by_remote[0]
    possible = [c for c in checkouts if not c.lineage.contradicts(lineage)]
    by_commit = [c for c in possible if commit and _has_commit(c.root, commit)]
    found = by_commit or [c for c in possible if name and os.path.basename(c.root) == name]
    return found[0] if len({checkout.project for checkout in found}) == 1 else None


def _has_commit(root: str, commit: str) -> bool:
    with suppress(GitFailed):  # then this clue says nothing
        return os.path.isdir(root) and git.has_commit(root, commit)
    return False
