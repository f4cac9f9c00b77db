"""Follows the Markdown in `notes_folders`. The files are the truth."""

import glob
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from backtrail.base.errors import BadInput
from backtrail.base.files import read_state, write_object
from backtrail.base.home import Home
from backtrail.base.loop import Loop
from backtrail.base.place import locate
from backtrail.capture.intake import Intake
from backtrail.model import Project, Record
from backtrail.repo.identity import Projects
from backtrail.settings import SettingsFile
from backtrail.store import file_notes, projects, records
from backtrail.store.database import Store
from backtrail.transfer import limits, note_versions
from backtrail.transfer.markdown_notes import notes_in
from backtrail.transfer.owners import owner_of
from backtrail.transfer.textfile import numbered_lines

EVERY_SECONDS = 5
MOST_FILES, LARGEST_FILE, MOST_NOTES = 2_000, 1 << 20, 500


class LeftAlone(Exception):
    """A folder's project is excluded or paused, or is not known, and so might be."""


class NotesFolders(Loop):
    def __init__(
        self, home: Home, store: Store, settings: SettingsFile, known: Projects, intake: Intake
    ) -> None:
        super().__init__("follower of notes_folders")
        self._store, self._settings, self._projects, self._intake = store, settings, known, intake
        # For each file's prefix: its folder in the settings, and its notes' uids in their order.
        self._state = home.state / "notes-folders.json"
        self._stamps: dict[str, tuple[int, int]] = {}
        self._due_at = 0.0
        self.troubles: list[str] = []

    def hurry(self) -> None:
        self._due_at = 0
        self.wake()

    def step(self) -> bool:
        if time.monotonic() >= self._due_at:
            self._due_at = time.monotonic() + EVERY_SECONDS
            self.read_now()
        return False

    def read_now(self) -> None:
        loaded, before, troubles = self._settings.load(), read_state(self._state), list[str]()
        if loaded.problems:  # the folders, or an exclusion, may be among what could not be read
            return
        state: dict[str, Any] = {}
        left_alone: set[Path] = set()
        for listed in loaded.settings.notes_folders:
            try:
                files = {file_notes.prefix_of(path): path for path in _files_in(listed)}
            except BadInput as error:
                troubles.append(f"notes_folders: {error}")
                # What cannot be reached now, as on a disk that is not mounted, was not removed.
                state |= {prefix: one for prefix, one in before.items() if one["folder"] == listed}
                continue
            for prefix, path in files.items():
                uids = (state.get(prefix) or before.get(prefix, {})).get("uids", [])
                try:
                    uids = uids if path.parent in left_alone else self._follow(path, prefix, uids)
                except LeftAlone:
                    left_alone.add(path.parent)
                except (BadInput, OSError) as error:
                    troubles.append(f"notes_folders: {error}")
                state[prefix] = {"folder": listed, "uids": uids}
        for prefix in before.keys() - state.keys():
            with self._store.writing() as db:
                note_versions.follow(db, prefix, [], [])
        self._stamps = {prefix: stamp for prefix, stamp in self._stamps.items() if prefix in state}
        self.troubles = troubles[:3]
        if state != before:
            write_object(self._state, state)

    def _follow(self, path: Path, prefix: str, before: list[str]) -> list[str]:
        facts = path.stat()
        if self._stamps.get(prefix) == (stamp := (facts.st_mtime_ns, facts.st_size)):
            return before
        if facts.st_size > LARGEST_FILE:
            raise BadInput(f"{path} is over {LARGEST_FILE >> 20} MB, and is not followed.")
        project = self._project_of(path.parent)
        text = "".join(line for _, line in numbered_lines(path))
        with self._store.reading() as db:
            found = notes_in(db, path, text, project.name if project else None)
            found = [note for note in found if note_versions.may_follow(db, prefix, note)]
        if len(found) > MOST_NOTES:
            raise BadInput(f"{path} has over {MOST_NOTES} notes, and is not followed.")
        drafts = (
            Record(
                kind="note",
                type="fact",
                uid=file_notes.uid_of(prefix, note.text),
                title=self._intake.mask(note.title),
                text=self._intake.mask(note.text),
                at=min(facts.st_mtime, self._store.clock.now()),
                origin="agent",  # an agent or a `git pull` may have written it
                project_id=project.id if project else None,
            )
            for note in found
        )
        notes = [records.prepare(draft, limits.LONGEST_TEXT) for draft in drafts]
        with self._store.writing() as db:
            note_versions.follow(db, prefix, before, notes)
            note_versions.replace_imported(db, prefix, found)
        self._stamps[prefix] = stamp
        return [note.record.uid for note in notes]

    def _project_of(self, folder: Path) -> Project | None:
        """None for notes that hold in all."""
        with self._store.reading() as db:
            owner = owner_of(folder, [checkout.root for checkout in projects.checkouts(db)])
        if owner and not os.path.isabs(owner):
            raise LeftAlone
        try:
            self._intake.refuse_if_off(place := locate(owner or str(folder)))
        except BadInput:
            raise LeftAlone from None
        if owner is None:
            return None
        has_project = place.in_git or owner != str(folder)
        return self._projects.at(place) if has_project else self._projects.known_at(place)


def _files_in(listed: str) -> list[Path]:
    pattern = os.path.expanduser(listed)
    if not os.path.isabs(pattern):
        raise BadInput(f"{listed} must be a whole path, or begin with ~.")
    folders = [pattern] if os.path.isdir(pattern) else glob.glob(pattern)
    if not folders and "*" not in pattern:
        raise BadInput(f"there is no folder {listed}. Its notes stay as they were.")
    found = []
    for path in (path for folder in folders for path in _markdown_in(folder)):
        found.append(path)
        if len(found) > MOST_FILES:
            raise BadInput(f"{listed} has over {MOST_FILES:,} files; name a smaller folder.")
    return found


def _markdown_in(top: str) -> Iterator[Path]:
    """Not through links, by which a `git pull` could have any file of the user's read."""

    def refuse(error: OSError) -> None:
        raise BadInput(f"{error.filename} cannot be read: {error.strerror}.")

    for folder, inner, names in os.walk(top, onerror=refuse):
        inner[:] = [name for name in inner if name[0] != "." and name != "node_modules"]
        paths = (Path(folder, name) for name in sorted(names) if name.lower().endswith(".md"))
        yield from (path for path in paths if path.is_file() and not path.is_symlink())
