"""Follows the Markdown in `notes_folders`. The files are the truth."""

import glob
import os
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from backtrail.base.errors import BadInput
from backtrail.base.files import read_state, write_object
from backtrail.base.home import Home
from backtrail.base.json_values import Json
from backtrail.base.loop import Loop
from backtrail.base.place import Place, locate
from backtrail.base.system.paths import is_absolute
from backtrail.capture.intake import Intake
from backtrail.events.pauses import Pauses
from backtrail.events.withheld import Withheld, file_mark
from backtrail.model import Record
from backtrail.repo.identity import Projects
from backtrail.settings import SettingsFile
from backtrail.store import file_notes, projects, records
from backtrail.store.database import Store
from backtrail.transfer import limits, note_versions
from backtrail.transfer.markdown_notes import MARKDOWN, notes_in
from backtrail.transfer.note_versions import sketch_of
from backtrail.transfer.sources import owner_of
from backtrail.transfer.textfile import read_text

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
        # For each file ever followed, by its prefix: its entry in the settings, its sketches,
        # and the uids of the notes that were written into it while Backtrail was not to look.
        self._state = home.state / "notes-folders.json"
        self._pauses, self._withheld = Pauses(home), Withheld(home)
        self._stamps: dict[str, object] = {}  # Each is of a file as it was last read.
        self._versions: dict[str, object] = {}  # Each is of that file's records at the time.
        self._circumstances: object = None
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
        with self._store.reading() as db:
            circumstances, checkouts = file_notes.circumstances(db), len(projects.checkouts(db))
            if circumstances != self._circumstances:
                for prefix, version in self._versions.items():
                    if file_notes.version(db, prefix) != version:
                        self._stamps.pop(prefix, None)
        self._circumstances = circumstances
        state, present = dict(before), set[str]()
        for listed in loaded.settings.notes_folders:
            own = {prefix for prefix, one in before.items() if one["folder"] == listed}
            try:
                files = {file_notes.prefix_of(path): path for path in _files_in(listed, bool(own))}
            except BadInput as error:
                troubles.append(f"notes_folders: {error}")
                present |= own  # as on a disk that is not mounted, they were not removed
                continue
            present |= files.keys()
            for prefix, path in files.items():
                known = state.get(prefix, {})
                try:
                    facts = path.stat()
                    stamp = facts.st_mtime_ns, facts.st_size, checkouts
                    if self._stamps.get(prefix) != stamp:
                        known = self._follow(path, prefix, known)
                        self._note_as_read(prefix, stamp)
                    state[prefix] = known | {"folder": listed}
                except LeftAlone:
                    continue
                except (BadInput, OSError) as error:
                    troubles.append(f"notes_folders: {error}")
        for prefix in (one for one in before.keys() - present if self._stamps.get(one) != "gone"):
            with self._store.writing() as db:
                note_versions.follow(db, prefix, [])
            self._note_as_read(prefix, "gone")
        self.troubles = troubles[:3]
        if state != before:
            write_object(self._state, state)

    def _note_as_read(self, prefix: str, stamp: object) -> None:
        with self._store.reading() as db:
            self._stamps[prefix], self._versions[prefix] = stamp, file_notes.version(db, prefix)

    def _follow(self, path: Path, prefix: str, known: Json) -> Json:
        """Bring the file's notes in step with it, and return what to remember of it."""
        if (facts := path.stat()).st_size > LARGEST_FILE:
            raise BadInput(f"{path} is over {LARGEST_FILE >> 20} MB, and is not followed.")
        place, root_of_pause = self._place_of(path.parent)
        is_withheld = self._pauses.was_paused_at(facts.st_mtime, root_of_pause)
        is_withheld = is_withheld or self._withheld.has_any([file_mark(str(path))])
        if not is_withheld and self._intake.is_paused(locate(root_of_pause)):
            raise LeftAlone
        project = self._projects.known_at(place) if place else None
        text, root = read_text(path), place.root if place else ""
        with self._store.reading() as db:
            found = notes_in(db, path, text, project.name if project else None)
            if len(found) > MOST_NOTES:
                raise BadInput(f"{path} has over {MOST_NOTES} notes, and is not followed.")
            notes = {file_notes.uid_of(prefix, root, n.title, n.text): n for n in found}
            now = {uid: sketch_of(note.text) for uid, note in notes.items()}
            before, withheld = known.get("sketches", {}), set(known.get("withheld", ()))
            if is_withheld:
                withheld |= {uid for uid in now if not records.is_known(db, uid)}
            wanted, sketches = note_versions.wanted(db, before, now, withheld)
            notes = {
                uid: note
                for uid, note in notes.items()
                if uid in wanted and note_versions.may_follow(db, note.uid, uid)
            }
        project = self._projects.at(place) if place and notes else project
        masks = self._intake.masks_for(place, facts.st_mtime)
        drafts = (
            Record(
                kind="note",
                type="fact",
                uid=uid,
                title=masks.apply(note.title),
                text=masks.apply(note.text),
                at=min(facts.st_mtime, self._store.clock.now()),
                origin="agent",  # an agent or a `git pull` may have written it
                project_id=project.id if project else None,
            )
            for uid, note in notes.items()
        )
        prepared = [records.prepare(draft, limits.LONGEST_TEXT) for draft in drafts]
        with self._store.writing() as db:
            note_versions.follow(db, prefix, prepared)
            for uid, note in notes.items():
                note_versions.replace_imported(db, note.uid, uid)
        return {"sketches": sketches, "withheld": sorted(withheld)}

    def _place_of(self, folder: Path) -> tuple[Place | None, str]:
        """Return its project's place, or None for notes that hold in all, and its own root."""
        with self._store.reading() as db:
            roots = [checkout.root for checkout in projects.checkouts(db)]
        if (owner := owner_of(folder, roots)) and not is_absolute(owner):
            raise LeftAlone
        place = locate(owner or str(folder))
        if self._settings.load().switches.excludes_folders(place.worktree, place.root):
            raise LeftAlone
        if owner and (place.in_git or owner != folder.as_posix()):
            return place, place.root
        here = Path(place.root)
        above = (str(one) for one in (here, *here.parents) if not Path.home().is_relative_to(one))
        around = next((locate(one) for one in above if owner and one in roots), None)
        return around, (around or place).root


def top_folder(listed: str) -> str:
    """Return the folder that an entry of `notes_folders` names, up to its first wildcard."""
    pattern = os.path.expanduser(listed)
    if not os.path.isabs(pattern):
        raise BadInput(f"{listed} must be a whole path, or begin with ~.")
    return os.path.dirname(pattern.partition("*")[0]) if "*" in pattern else pattern


def _files_in(listed: str, had_files: bool) -> list[Path]:
    pattern, top = os.path.expanduser(listed), top_folder(listed)
    if not os.path.isdir(top) and (had_files or top == pattern):
        raise BadInput(f"there is no folder {top}. Its notes stay as they were.")
    folders = [pattern] if top == pattern else filter(os.path.isdir, glob.glob(pattern))
    found = list(islice((p for folder in folders for p in _markdown_in(folder)), MOST_FILES + 1))
    if len(found) > MOST_FILES:
        raise BadInput(f"{listed} has over {MOST_FILES:,} files; name a smaller folder.")
    return found


def _markdown_in(top: str) -> Iterator[Path]:
    """Find the Markdown files below a folder.

    Links are not followed, or a `git pull` could have any file of the user's read.
    """

    def refuse(error: OSError) -> None:
        raise BadInput(f"{error.filename} cannot be read: {error.strerror}.")

    for folder, inner, names in os.walk(top, onerror=refuse):
        inner[:] = [name for name in inner if name[0] != "." and name != "node_modules"]
        paths = (Path(folder, name) for name in sorted(names) if name.lower().endswith(MARKDOWN))
        yield from (path for path in paths if path.is_file() and not path.is_symlink())
