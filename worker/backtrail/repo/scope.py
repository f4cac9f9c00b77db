"""Which project a request is about."""

import difflib
import os
from dataclasses import dataclass

from backtrail.base.errors import NotFound
from backtrail.base.place import Place, locate
from backtrail.base.system.paths import is_absolute
from backtrail.model import Project
from backtrail.repo.git import with_head
from backtrail.repo.identity import Projects
from backtrail.store import projects, sessions
from backtrail.store.database import Store

EVERY_PROJECT = "*"
# No project has this id, so a repository without memories sees only the notes for all.
_UNSEEN = 0


@dataclass(frozen=True)
class Caller:
    folder: str | None = None
    is_agent: bool = True

    @property
    def place(self) -> Place | None:
        return with_head(locate(self.folder)) if self.folder else None


@dataclass(frozen=True)
class Scope:
    project: Project | None
    is_fallback: bool = False  # all projects, because none was named or known

    @property
    def project_id(self) -> int | None:
        return self.project.id if self.project else None


class Scopes:
    def __init__(self, store: Store, known: Projects) -> None:
        self._store, self._projects = store, known

    def of(self, caller: Caller, name: str | None) -> Scope:
        if name == EVERY_PROJECT:
            return Scope(None)
        if name:
            return Scope(self.named(name))
        if not (place := caller.place):
            return Scope(None, is_fallback=True)
        with self._store.reading() as db:
            holds_repositories = not place.in_git and sessions.last_reached_from(db, place.worktree)
        if not holds_repositories and (project := self._projects.known_at(place)):
            return Scope(project)
        if place.in_git:
            return Scope(Project(_UNSEEN, os.path.basename(place.root)))
        return Scope(None, is_fallback=True)

    def here(self, caller: Caller) -> tuple[int, Place] | None:
        if (place := caller.place) and (project := self._projects.known_at(place)):
            return project.id, place
        return None

    def checkout(self, caller: Caller, project: Project) -> Place | None:
        """Return a checkout of the project: the caller's own, if they stand in one."""
        if (here := self.here(caller)) and here[0] == project.id:
            return here[1]
        if not project.id:  # a repository with no record yet
            return caller.place
        return next(map(locate, filter(os.path.isdir, self.with_roots(project.name)[1])), None)

    def with_roots(self, name: str) -> tuple[str, list[str]]:
        """Return the project's proper name, and the folders of its checkouts."""
        project = self.named(name)
        with self._store.reading() as db:
            return project.name, [c.root for c in projects.checkouts(db) if c.project == project]

    def named(self, name: str) -> Project:
        """Find a project by its name, or by the whole path of one of its folders."""
        with self._store.reading() as db:
            project, names = projects.named(db, name), projects.names(db)
        if not project and is_absolute(name):
            project = self._projects.known_at(locate(name))
        if project:
            return project
        nearest = difflib.get_close_matches(name, names, 8, cutoff=0)
        known = f"the nearest: {', '.join(nearest)}" if nearest else "nothing is recorded yet"
        raise NotFound(f"There is no project named {name[:80]!r}; {known}.")
