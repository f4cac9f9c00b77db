"""What `pause` turned off, in a form that needs no worker.

paused.json maps `*`, or a project's name, to a list: the folders of its checkouts, then their
lineages. 0.1.0 wrote only the folders, and its hooks can still read the list.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from backtrail.base.errors import BadInput
from backtrail.base.files import read_state, write_object
from backtrail.base.home import Home
from backtrail.base.place import Place, locate
from backtrail.base.system.locks import locked
from backtrail.events.event import Event
from backtrail.events.reach import paths_reached
from backtrail.privacy.redact import redact

if TYPE_CHECKING:
    from backtrail.base.git import Lineage


class Undecided(BadInput):
    """The event may be of a paused project, so it is not kept, and is reported as missed."""


class Pauses:
    EVERYTHING = "*"

    def __init__(self, home: Home, in_hook: bool = False) -> None:
        self._home, self._in_hook = home, in_hook
        self._path, self._log = home.state / "paused.json", home.state / "pause-times.json"

    def names(self) -> list[str]:
        return sorted(read_state(self._path))

    def covering(self, folder: str, project: str | None = None) -> str | None:
        """The pause, if any, that holds for a checkout's folder or a project's name."""
        paused = read_state(self._path).items()
        names = (n for n, known in paused if n in (self.EVERYTHING, project) or folder in known)
        return next(names, None)

    def holding(
        self, event: Event, name_at: Callable[[Place], str | None] = lambda place: None
    ) -> str | None:
        """The pause, if any, that keeps the event out. The worker knows a place's project."""
        if not self.names():
            return None
        for place in _places(event):
            if pause := self.at(place, name_at(place)):
                return pause
        return None

    def at(self, place: Place, project: str | None) -> str | None:
        """Outside git, a folder is paused with any folder above it."""
        above = [] if place.in_git else map(Path.as_posix, Path(place.root).parents)
        for folder in (place.root, place.worktree, *above):
            if pause := self.covering(folder, project):
                return pause
        if project or not place.in_git or not os.path.isdir(place.root):
            return None
        return self._of_same_repository(place.root)

    def was_paused_at(self, at: float, root: str) -> bool:
        """Return whether a pause, which may have ended since, held in that folder at that time."""
        return any(
            one["from"] <= at <= one.get("until", at)
            and (one["name"] == self.EVERYTHING or root in one["roots"])
            for one in read_state(self._log).get("pauses", [])
        )

    def pause(self, name: str, roots: list[str]) -> None:
        with self._locked():
            paused = read_state(self._path)
            self._save({**paused, name: _joined(paused.get(name, []), roots)})

    def extend(self, name: str, roots: list[str], lineages: Iterable[Lineage]) -> None:
        """Add what is known of a project, if it is still paused."""
        entries = [{"first_commit": a.first_commit, "remotes": sorted(a.remotes)} for a in lineages]
        with self._locked():
            paused = read_state(self._path)
            if name in paused and (known := _joined(paused[name], roots, entries)) != paused[name]:
                self._save({**paused, name: known})

    def rename(self, old: str, new: str) -> None:
        with self._locked():
            paused = read_state(self._path)
            if old in paused:
                paused[new] = _joined(paused.pop(old), paused.get(new, []))
                self._save(paused)

    def resume(self, name: str) -> None:
        """Resuming everything also ends the pauses of single projects."""
        with self._locked():
            paused = read_state(self._path) if name != self.EVERYTHING else {}
            paused.pop(name, None)
            self._save(paused)

    def _save(self, paused: dict[str, list[Any]]) -> None:
        write_object(self._path, paused)
        now, log = time.time(), read_state(self._log).get("pauses", [])
        for one in log:
            one.setdefault("until", now)
        for name, known in paused.items():
            roots = [root for root in known if isinstance(root, str)]
            log.append({"name": name, "roots": roots, "from": now})
        write_object(self._log, {"pauses": log})

    def end(self, name: str) -> None:
        """End that one pause. Projects keep their own when the pause for everything ends."""
        with self._locked():
            paused = read_state(self._path)
            paused.pop(name, None)
            self._save(paused)

    def _locked(self) -> AbstractContextManager[bool]:
        return locked(self._path.with_suffix(".lock"))

    def _of_same_repository(self, root: str) -> str | None:
        """For a checkout that was moved, or cloned again."""
        from backtrail.base import git  # only a pause makes a hook pay for this

        for name, known in read_state(self._path).items():
            try:
                paused = self._lineages(name, known)
                here = git.Lineage(None, git.remotes(root) if paused else frozenset())
                # The remotes often decide, also where git refuses to read the history.
                if any(one.shares_remote(here) for one in paused):
                    return name
                unopposed = (one for one in paused if not one.contradicts(here))
                commits = {one.first_commit for one in unopposed if one.first_commit}
                if commits and git.first_commit(root) in commits:
                    return name
            except git.GitFailed as error:
                if owners := {row[0] for row in self._stored_checkouts() or () if row[1] == root}:
                    return min(owners.intersection(self.names()), default=None)
                reason = f"a folder could not be told from the paused project {name}, as {error}"
                raise Undecided(redact(reason)) from None
        return None

    def _lineages(self, name: str, known: list[Any]) -> list[Lineage]:
        from backtrail.base.git import Lineage, lineage

        if entries := [entry for entry in known if isinstance(entry, dict)]:
            return [Lineage(one["first_commit"], frozenset(one["remotes"])) for one in entries]
        # No worker has added them yet.
        if (rows := self._stored_checkouts()) is not None:
            return [
                Lineage(row[2], frozenset(json.loads(row[3]))) for row in rows if row[0] == name
            ]
        plain = [root for root in known if os.path.isdir(root) and not locate(root).in_git]
        return [lineage(root) for root in known if root not in plain]

    def _stored_checkouts(self) -> list[tuple[str, str, str | None, str]] | None:
        """None if the database cannot be read, as when it is encrypted."""
        if not self._in_hook:  # the worker has looked, and a second SQLite would drop its locks
            return []
        import sqlite3

        sql = """select p.name, root, first_commit, remotes
            from checkouts join projects p on p.id = project_id"""
        address = f"{self._home.database.absolute().as_uri()}?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as db:
            return db.execute(sql).fetchall()
        return None


def _places(event: Event) -> list[Place]:
    """An agent may also reach into a paused project from another."""
    paths = [event.cwd, *paths_reached(event)]
    others = (locate(path) for path in paths if os.path.isabs(path) and "\0" not in path)
    return list({place.worktree: place for place in (event.place, *others)}.values())


def _joined(*lists: Iterable[Any]) -> list[Any]:
    joined: list[Any] = []
    for entry in (entry for entries in lists for entry in entries):
        if entry not in joined:
            joined.append(entry)
    return joined
