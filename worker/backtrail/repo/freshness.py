"""Compares what a record saw with the repository as it is now."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from sqlite_utils import Database

from backtrail.edge.event import FileUse
from backtrail.edge.place import Place, locate
from backtrail.model import Freshness, Heading, Record
from backtrail.repo import git, sightings
from backtrail.repo.sightings import Content
from backtrail.store import projects, records

H = TypeVar("H", bound=Heading)

MOST_REMEMBERED = 20_000
MOST_FILES, MOST_CANDIDATES, MOST_VERSIONS = 12, 200, 12
# A file that is gone could turn up under any name.
GONE_SECONDS = 30


@dataclass
class _Finding:
    freshness: Freshness
    stamps: dict[str, object]  # of every path that it rests on
    until: float


_found: dict[tuple[str, int, Place], _Finding] = {}


@dataclass
class Lens:
    """For one answer. It checks the records that it is shown, for `seconds` at most."""

    db: Database
    here: tuple[int, Place] | None = None  # the caller's project, and its checkout
    seconds: float = 2
    _places: dict[int | None, Place | None] = field(default_factory=dict)
    _stamps: dict[str, object] = field(default_factory=dict)

    def check(self, heading: H) -> H:
        if heading.kind in ("prompt", "reply", "digest"):
            return heading
        if not (place := self._place(heading.project_id)):
            heading.freshness = Freshness("unknown", "its project has no folder here")
            return heading
        key = heading.uid, heading.change, place
        found = _found.get(key)
        if not found or not self._holds(found):
            if self.seconds <= 0:
                heading.freshness = Freshness("unknown", "there was no time to check")
                return heading
            if len(_found) > MOST_REMEMBERED:
                _found.clear()
            found = _found[key] = self._examine(heading.id, place)
        heading.freshness = found.freshness
        return heading

    def check_all(self, headings: Iterable[H]) -> list[H]:
        return [self.check(heading) for heading in headings]

    def _holds(self, found: _Finding) -> bool:
        for path in found.stamps.keys() - self._stamps.keys():
            self._stamps[path] = _stamp(path)
        return found.stamps.items() <= self._stamps.items() and time.monotonic() < found.until

    def _examine(self, record_id: int, place: Place) -> _Finding:
        began = time.monotonic()
        examination = _Examination(records.get(self.db, [record_id])[0], place)
        freshness = examination.verdict()
        self.seconds -= time.monotonic() - began
        is_open = None in examination.stamps.values()
        return _Finding(freshness, examination.stamps, began + (GONE_SECONDS if is_open else 1e9))

    def _place(self, project_id: int | None) -> Place | None:
        if self.here and project_id == self.here[0]:
            return self.here[1]
        if project_id not in self._places:
            roots = (c.root for c in projects.checkouts(self.db) if c.project.id == project_id)
            self._places[project_id] = next(map(locate, filter(os.path.isdir, roots)), None)
        return self._places[project_id]


@dataclass
class _Examination:
    record: Record
    place: Place
    stamps: dict[str, object] = field(default_factory=dict)

    def verdict(self) -> Freshness:
        inside = [use for use in self.record.files if not use.path.startswith(("/", ".."))]
        # What was changed is the subject; what was only read is its surroundings.
        uses = ([use for use in inside if use.changed] or inside)[:MOST_FILES]
        found = [self._of_file(use) for use in uses]
        states = {one.state for one in found}
        if "gone" in states and len(states) > 1 and "reverted" not in states:
            return Freshness("changed", next(one.why for one in found if one.state == "gone"))
        order = ("reverted", "changed", "gone", "unknown", "current")
        worst = min(found, key=lambda one: (not one.branch, order.index(one.state)), default=None)
        return worst or Freshness()

    def _of_file(self, use: FileUse) -> Freshness:
        path, sighting = use.path, use.sighting
        if self.record.kind == "tool" and use.changed:
            sighting = sightings.of_edits(use.path, [self.record.text], [])
        if not self._exists(path):
            path = self._renamed(use, sighting) or ""
        if path and use.fingerprint and self.place.fingerprint(path) == use.fingerprint:
            found = Freshness("current")
        elif path:
            sighting = sighting or self._whole(use)
            found = self._compared(use, path, sighting)
        elif not (deletion := git.deletion(self.place.worktree, use.path)) and not use.fingerprint:
            return Freshness("unknown", f"{use.path} was never seen here")
        elif use.changed and deletion.startswith("Revert"):
            found = Freshness("reverted", f"{use.path} was taken out again")
        else:
            found = Freshness("gone", f"{use.path} no longer exists")
        branch = self.record.branch
        if (
            found.is_stale
            and branch
            and branch != self.place.branch
            and not self._came_here(use, sighting)
        ):
            return Freshness(
                "unknown", f"made on branch {branch}, which is not merged here", branch
            )
        return (
            Freshness("current", f"{use.path} is now {path}")
            if found.state == "current" and path != use.path
            else found
        )

    def _compared(self, use: FileUse, path: str, sighting: str | None) -> Freshness:
        top, commit, text = self.place.worktree, self.record.commit, self.place.read(path)
        # A command changed it, so there is no diff; but it may be as it was before.
        was_by_command = use.changed and '"edits"' not in (sighting or "")
        before = git.show(top, f"{commit}:{use.path}") if was_by_command and commit else None
        if use.fingerprint and before is not None and before == text:
            return Freshness("reverted", f"{path} is as it was before")
        if text is None or not sighting:
            return Freshness("unknown", f"what it saw of {path} is not known")
        state = sightings.judge(sighting, Content(text))
        why = {"changed": f"{path} was rewritten there", "reverted": f"{path} is as it was before"}
        return Freshness(state, why.get(state, ""))

    def _whole(self, use: FileUse) -> str | None:
        if self.record.kind == "tool" or not use.fingerprint:
            return None  # too many, and too slight, to ask git about
        text = git.show(self.place.worktree, use.fingerprint)
        return None if text is None else sightings.of_whole(text)

    def _renamed(self, use: FileUse, sighting: str | None) -> str | None:
        if not self.place.in_git or not (use.fingerprint or sighting):
            return None
        index = os.path.join(self.place.root, ".git", "index")
        renames, new_files = git.arrivals(
            self.place, self.record.commit, _stamp(index), time.monotonic() // GONE_SECONDS
        )
        self.stamps[index] = _stamp(index)
        if use.path in renames and self._exists(renames[use.path]):
            return renames[use.path]
        name, ending = os.path.basename(use.path), os.path.splitext(use.path)[1]
        alike = sorted(
            (p for p in new_files if p.endswith(ending)), key=lambda p: not p.endswith(name)
        )
        for path in alike[:MOST_CANDIDATES]:
            is_same = use.fingerprint and self.place.fingerprint(path) == use.fingerprint
            if (is_same or _shows(sighting, self.place.read(path))) and self._exists(path):
                return path
        return None

    def _came_here(self, use: FileUse, sighting: str | None) -> bool:
        """By content, since a rebase or a squash leaves no trace of the branch's commits."""
        top = self.place.worktree
        blobs = git.versions(top, use.path, MOST_VERSIONS)
        return use.fingerprint in blobs or any(_shows(sighting, git.show(top, b)) for b in blobs)

    def _exists(self, path: str) -> bool:
        whole = os.path.join(self.place.worktree, path)
        self.stamps[whole] = stamp = _stamp(whole)
        return stamp is not None


def _shows(sighting: str | None, text: str | None) -> bool:
    return bool(sighting and text and sightings.judge(sighting, Content(text)) == "current")


def _stamp(path: str) -> object:
    try:
        facts = os.stat(path)
    except (OSError, ValueError):
        return None
    return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
