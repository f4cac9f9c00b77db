"""Compares what a record saw with the repository as it is now."""

import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TypeVar

from backtrail.base.git import GitFailed
from backtrail.base.place import Place, index_file, is_fingerprint_of, locate
from backtrail.base.system.paths import is_outside
from backtrail.events.event import FileUse
from backtrail.model import Freshness, Heading, Record
from backtrail.privacy.redact import redact
from backtrail.repo import branches, git, signatures
from backtrail.repo.renames import current_path
from backtrail.repo.signatures import Content
from backtrail.store import projects, records
from backtrail.store.connection import Database

H = TypeVar("H", bound=Heading)

MOST_REMEMBERED = 20_000
MOST_FILES = MOST_VERSIONS = 12
# A file that is gone could turn up under any name.
GONE_SECONDS = 30
_NOT_CHECKED = Freshness("unknown", "there was no time to check", was_skipped=True)


@dataclass
class _Finding:
    freshness: Freshness
    stamps: dict[str, object]  # of every path that it rests on
    until: float


_found: dict[tuple[str, int, Place, tuple[str, ...]], _Finding] = {}


@dataclass
class _Version:
    data: bytes

    @cached_property
    def content(self) -> Content:
        return Content(self.data.decode(errors="replace"))


def _versions(place: Place, path: str) -> list[_Version]:
    return list(map(_Version, git.versions(place, path, MOST_VERSIONS)))


_History = Callable[[Place, str], list[_Version]]


@dataclass
class FreshnessChecker:
    """For one answer. It checks the records that it is shown, for `seconds` at most."""

    db: Database
    here: tuple[int, Place] | None = None  # the caller's project, and its checkout
    seconds: float = 2
    paths: tuple[str, ...] = ()  # if given, a record's other files do not count
    _places: dict[int | None, Place | None] = field(default_factory=dict)
    _stamps: dict[str, object] = field(default_factory=dict)
    # The records of one answer are mostly about the same few files.
    _history: _History = field(default_factory=lambda: lru_cache(MOST_FILES)(_versions))

    def check(self, heading: H) -> H:
        if heading.kind in ("prompt", "reply", "digest", "lesson", "thread"):
            return heading
        if not (place := self._place(heading.project_id)):
            heading.freshness = Freshness("unknown", "its project has no folder here")
            return heading
        if isinstance(heading, Record) and not heading.files:
            return heading
        key = heading.uid, heading.change, place, self.paths
        found = _found.get(key)
        if not found or not self._holds(found):
            if self.seconds <= 0:
                heading.freshness = _NOT_CHECKED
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
        (record,) = records.get(self.db, [record_id])
        record.files = [use for use in record.files if use.path in self.paths] or record.files
        examination = _Examination(record, place, self._history)
        freshness = examination.verdict()
        self.seconds -= time.monotonic() - began
        if examination.git_failed:
            return _Finding(freshness, {}, until=0)
        is_open = None in examination.stamps.values()
        return _Finding(freshness, examination.stamps, began + (GONE_SECONDS if is_open else 1e9))

    def _place(self, project_id: int | None) -> Place | None:
        if project_id not in self._places:
            if self.here and project_id == self.here[0]:
                place: Place | None = self.here[1]
            else:
                roots = (c.root for c in projects.checkouts(self.db) if c.project.id == project_id)
                place = next(map(locate, filter(os.path.isdir, roots)), None)
            self._places[project_id] = place and git.with_head(place)
        return self._places[project_id]


@dataclass
class _Examination:
    record: Record
    place: Place
    history: _History
    stamps: dict[str, object] = field(default_factory=dict)
    git_failed: bool = False

    def verdict(self) -> Freshness:
        inside = [use for use in self.record.files if not is_outside(use.path)]
        # What was changed is the subject; what was only read is its surroundings.
        uses = ([use for use in inside if use.changed] or inside)[:MOST_FILES]
        found = [self._of_file_or_unknown(use) for use in uses]
        states = {one.state for one in found}
        if self.git_failed and not states & {"reverted", "changed"}:
            return next(one for one in found if one.state == "unknown")
        if "gone" in states and len(states) > 1 and "reverted" not in states:
            return Freshness("changed", next(one.why for one in found if one.state == "gone"))
        order = ("reverted", "changed", "gone", "unknown", "current")
        worst = min(found, key=lambda one: (not one.branch, order.index(one.state)), default=None)
        return worst or Freshness()

    def _of_file_or_unknown(self, use: FileUse) -> Freshness:
        try:
            return self._of_file(use)
        except GitFailed as error:
            self.git_failed = True
            return replace(_NOT_CHECKED, why=redact(f"{use.path} was not checked, as {error}"))

    def _of_file(self, use: FileUse) -> Freshness:
        path, signature = use.path, use.signature
        if self.record.call and use.changed:
            signature = signatures.of_edits(use.path, [self.record.call], [])
        if not self._exists(path):
            path = self._renamed(use, signature) or ""
        if path and self.place.has(path, use.fingerprint):
            found = Freshness("current")
        elif path:
            signature = signature or self._whole(use)
            found = self._compared(use, path, signature)
        elif not (deletion := git.deletion(self.place, use.path)) and not use.fingerprint:
            return Freshness("unknown", f"{use.path} was never seen here")
        elif use.changed and deletion and deletion.subject.startswith("Revert"):
            found = Freshness("reverted", f"{use.path} was taken out again")
        else:
            found = Freshness("gone", f"{use.path} no longer exists")
        branch = self.record.branch
        if (
            found.is_stale
            and branch
            and branch != self.place.branch
            and not self._came_here(use, signature)
            and not branches.is_deleted(self.place, branch)
        ):
            why = f"made on branch {branch}, which is not merged here"
            return Freshness("unknown", why, branch)
        if found.state == "current" and path != use.path:
            return Freshness("current", f"{use.path} is now {path}")
        return found

    def _compared(self, use: FileUse, path: str, signature: str | None) -> Freshness:
        commit, text = self.record.commit, self.place.read(path)
        # A command changed it, so there is no diff; but it may be as it was before.
        was_by_command = use.changed and '"edits"' not in (signature or "")
        before = git.show_at(self.place, commit, use.path) if was_by_command and commit else None
        if use.fingerprint and before is not None and _lines(before) == _lines(text):
            return Freshness("reverted", f"{path} is as it was before")
        if text is None or not signature:
            return Freshness("unknown", f"what it saw of {path} is not known")
        state = signatures.judge(signature, Content(text))
        why = {"changed": f"{path} was rewritten there", "reverted": f"{path} is as it was before"}
        return Freshness(state, why.get(state, ""))

    def _whole(self, use: FileUse) -> str | None:
        if self.record.kind == "tool" or not use.fingerprint:
            return None  # too many, and too slight, to ask git about
        text = git.show(self.place, use.fingerprint)
        if text is None:  # git may know it under another id, with other line endings
            versions = (version.data for version in self.history(self.place, use.path))
            same = (version for version in versions if is_fingerprint_of(use.fingerprint, version))
            text = next((version.decode(errors="replace") for version in same), None)
        return None if text is None else signatures.of_whole(text)

    def _renamed(self, use: FileUse, signature: str | None) -> str | None:
        if not self.place.in_git or not (use.fingerprint or signature):
            return None
        index = index_file(self.place.worktree)
        self.stamps[index] = _stamp(index)
        moment = self.stamps[index], time.monotonic() // GONE_SECONDS
        seen = replace(use, signature=signature)
        path = current_path(self.place, seen, self.record.commit, moment)
        return path if path and self._exists(path) else None

    def _came_here(self, use: FileUse, signature: str | None) -> bool:
        """Whether this branch ever had that content. Commits do not tell, after a squash."""
        return any(
            is_fingerprint_of(use.fingerprint, version.data) or _shows(signature, version)
            for version in self.history(self.place, use.path)
        )

    def _exists(self, path: str) -> bool:
        whole = os.path.join(self.place.worktree, path)
        self.stamps[whole] = stamp = _stamp(whole)
        return stamp is not None


def _shows(signature: str | None, version: _Version) -> bool:
    return bool(
        signature and version.data and signatures.judge(signature, version.content) == "current"
    )


def _lines(text: str | None) -> list[str] | None:
    return None if text is None else text.replace("\r\n", "\n").split("\n")


def _stamp(path: str) -> object:
    try:
        facts = os.stat(path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    except OSError as error:  # it may well be there
        return error.errno
    return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
