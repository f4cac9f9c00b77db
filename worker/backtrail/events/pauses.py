"""Keeps what `pause` has turned off, in a form that a hook can read without a worker.

paused.json maps `*`, or a project's name, to the folders and the lineages of its checkouts.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from backtrail.base.errors import BadInput
from backtrail.base.files import read_state, write_object
from backtrail.base.home import Home
from backtrail.base.json_values import Json, items, mapping
from backtrail.base.place import Place, locate
from backtrail.base.system.locks import locked
from backtrail.events.event import Event
from backtrail.events.reach import paths_reached
from backtrail.privacy.redact import redact

if TYPE_CHECKING:
    from backtrail.base.git import Lineage


class Undecided(BadInput):
    """The event may be of a paused project, so it is not kept, and is reported as missed."""


@dataclass
class _Pause:
    folders: list[str] = field(default_factory=list)
    lineages: list[Json] = field(default_factory=list)  # Each has a first commit and remotes.

    @staticmethod
    def from_json(saved: Any) -> _Pause:
        if isinstance(saved, list):  # Before 0.3, one list held both.
            folders = [one for one in saved if isinstance(one, str)]
            return _Pause(folders, [one for one in saved if isinstance(one, dict)])
        return _Pause(items(mapping(saved).get("folders")), items(mapping(saved).get("lineages")))

    def add(self, folders: Iterable[str], lineages: Iterable[Json] = ()) -> None:
        self.folders.extend(one for one in folders if one not in self.folders)
        self.lineages.extend(one for one in lineages if one not in self.lineages)


class Pauses:
    EVERYTHING = "*"

    def __init__(self, home: Home, in_hook: bool = False) -> None:
        self._home, self._in_hook = home, in_hook
        self._path, self._log = home.state / "paused.json", home.state / "pause-times.json"

    def names(self) -> list[str]:
        return sorted(read_state(self._path))

    def covering(self, folder: str, project: str | None = None) -> str | None:
        """Return the pause, if any, that holds for a checkout's folder or a project's name."""
        for name, pause in self._read().items():
            if name in (self.EVERYTHING, project) or folder in pause.folders:
                return name
        return None

    def holding(
        self, event: Event, name_at: Callable[[Place], str | None] = lambda place: None
    ) -> str | None:
        """Return the pause, if any, that keeps the event out. Only the worker has `name_at`."""
        if not self.names():
            return None
        for place in _places(event):
            if pause := self.at(place, name_at(place)):
                return pause
        return None

    def at(self, place: Place, project: str | None) -> str | None:
        """Return the pause that holds there. Outside git, that of a folder above holds too."""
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
        with self._changing() as paused:
            paused.setdefault(name, _Pause()).add(roots)

    def extend(self, name: str, roots: list[str], lineages: Iterable[Lineage]) -> None:
        """Add what is known of a project, if it is still paused."""
        saved = [{"first_commit": a.first_commit, "remotes": sorted(a.remotes)} for a in lineages]
        with self._changing() as paused:
            if name in paused:
                paused[name].add(roots, saved)

    def rename(self, old: str, new: str) -> None:
        with self._changing() as paused:
            if former := paused.pop(old, None):
                paused.setdefault(new, _Pause()).add(former.folders, former.lineages)

    def resume(self, name: str) -> None:
        """Resuming everything also ends the pauses of single projects."""
        with self._changing() as paused:
            paused.pop(name, None)
            if name == self.EVERYTHING:
                paused.clear()

    def end(self, name: str) -> None:
        """End that one pause. Projects keep their own when the pause for everything ends."""
        with self._changing() as paused:
            paused.pop(name, None)

    def _read(self) -> dict[str, _Pause]:
        return {name: _Pause.from_json(saved) for name, saved in read_state(self._path).items()}

    @contextmanager
    def _changing(self) -> Iterator[dict[str, _Pause]]:
        """Yield the pauses, and save them if the block has changed them."""
        with locked(self._path.with_suffix(".lock")):
            paused = self._read()
            yield paused
            if paused != self._read():
                write_object(self._path, {name: asdict(one) for name, one in paused.items()})
                self._log_times(paused)

    def _log_times(self, paused: dict[str, _Pause]) -> None:
        now, log = time.time(), read_state(self._log).get("pauses", [])
        for one in log:
            one.setdefault("until", now)
        log += ({"name": name, "roots": one.folders, "from": now} for name, one in paused.items())
        write_object(self._log, {"pauses": log})

    def _of_same_repository(self, root: str) -> str | None:
        """Return the pause, if any, of a project that was moved or cloned to that folder."""
        from backtrail.base import git  # A hook pays for this only during a pause.

        for name, pause in self._read().items():
            try:
                paused = self._lineages(name, pause)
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

    def _lineages(self, name: str, pause: _Pause) -> list[Lineage]:
        from backtrail.base.git import Lineage, lineage

        if saved := pause.lineages:
            return [Lineage(one["first_commit"], frozenset(one["remotes"])) for one in saved]
        # No worker has added them yet.
        if (rows := self._stored_checkouts()) is not None:
            return [
                Lineage(row[2], frozenset(json.loads(row[3]))) for row in rows if row[0] == name
            ]
        plain = [root for root in pause.folders if os.path.isdir(root) and not locate(root).in_git]
        return [lineage(root) for root in pause.folders if root not in plain]

    def _stored_checkouts(self) -> list[tuple[str, str, str | None, str]] | None:
        """Return None if the database cannot be read, as when it is encrypted."""
        if not self._in_hook:  # The worker has looked, and a second SQLite would drop its locks.
            return []
        import sqlite3

        sql = """select p.name, root, first_commit, remotes
            from checkouts join projects p on p.id = project_id"""
        address = f"{self._home.database.absolute().as_uri()}?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as db:
            return db.execute(sql).fetchall()
        return None


def _places(event: Event) -> list[Place]:
    """Return the event's place, and each other one that its call reaches into."""
    paths = [event.cwd, *paths_reached(event)]
    others = (locate(path) for path in paths if os.path.isabs(path) and "\0" not in path)
    return list({place.worktree: place for place in (event.place, *others)}.values())
