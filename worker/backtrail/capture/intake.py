"""Takes in events, either live from a hook or late from the spool."""

import logging
import threading
from dataclasses import dataclass
from pathlib import Path

from backtrail.base.errors import BadInput
from backtrail.base.home import Home
from backtrail.base.place import Place
from backtrail.capture.filing import file_event, filed_in, target_of
from backtrail.capture.recording import prepared_record, record_event
from backtrail.events import spool
from backtrail.events.event import Event
from backtrail.events.gate import Gate
from backtrail.events.masks import Masks
from backtrail.events.pauses import Pauses
from backtrail.events.switches import was_uninstalled
from backtrail.events.withheld import DAY, Withheld
from backtrail.hosts.speakers import origin_of_stored
from backtrail.model import Project, Record
from backtrail.repo.git import with_head
from backtrail.repo.identity import Projects
from backtrail.repo.pausing import update_pauses
from backtrail.settings import SettingsFile
from backtrail.store import sessions
from backtrail.store.database import Store
from backtrail.store.file import driver

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stored:
    event: Event
    project: Project
    session_id: int
    record: Record | None


@dataclass(frozen=True)
class Paused:
    event: Event
    pause: str


class Intake:
    def __init__(
        self, home: Home, store: Store, settings: SettingsFile, projects: Projects
    ) -> None:
        self._home, self._store, self._settings, self._projects = home, store, settings, projects
        self._pauses = Pauses(home)
        self._withheld = Withheld(home)
        self._gate = Gate(self._withheld, home, lambda: settings.load().switches, self._pause_for)
        self._lock = threading.RLock()
        self.problem: str | None = None

    def receive(self, event: Event) -> Stored | Paused | None:
        """When this returns, the event is on disk, unless a switch says that it must not be."""
        event.place = with_head(event.place)
        if was_uninstalled(self._home, event):
            return None
        with self._lock:
            if refusal := self._gate.admit(event):
                return Paused(event, refusal.pause) if refusal.pause else None
            switches = self._settings.load().switches
            if switches.excluded_projects and switches.excludes(self._where_it_moved(event)):
                return None
            self.drain()  # What happened earlier is stored earlier.
            return self._record(event)

    def session_of(self, event: Event) -> Stored | None:
        """Return where the event belongs, without storing it, or None if it would be kept out."""
        with self._lock:
            if was_uninstalled(self._home, event) or not self._gate.is_open_to(event):
                return None
            self.drain()
            project, target = self._project_of(event), target_of(event, self._projects)
            with self._store.writing() as db:
                event, project = file_event(db, event, project, target)
                return Stored(event, project, sessions.see(db, event, project), None)

    def drain(self) -> int:
        """Store what waits in the spool, and return how many events that was."""
        with self._lock:
            update_pauses(self._pauses, self._store)
            paths = spool.waiting(self._home)
            for path in paths:
                self._replay(path)
            return len(paths)

    def masks_for(self, place: Place | None, at: float) -> Masks:
        """Return the masks for a note that an agent wrote then, in that place or else anywhere."""
        with self._lock:
            return self._withheld.masks_in(place.root if place else None, at - DAY)

    def admits_late(self, event: Event) -> bool:
        """Mask an event from a transcript, and return whether it may be kept."""
        with self._lock:
            return self._gate.admit_again(event) and not self._pause_for(event)

    def refuse_if_off(self, place: Place) -> None:
        """Refuse an agent's note where recording is off, since it tells of its session too."""
        if self._settings.load().switches.excludes_folders(place.worktree, place.root):
            raise BadInput("Nothing was saved: this folder is among the excluded_projects.")
        if self.is_paused(place):
            raise BadInput("Nothing was saved: the user has paused recording.")

    def is_paused(self, place: Place) -> bool:
        return bool(self._pauses.names() and self._pauses.at(place, self._name_at(place)))

    def _pause_for(self, event: Event) -> str | None:
        if not self._pauses.names():
            return None
        if not event.folder and (project := self._project_of_session(event)):
            return self._pauses.holding(event, lambda place: project.name)
        forms = event, self._where_it_moved(event)
        return next(filter(None, (self._pauses.holding(one, self._name_at) for one in forms)), None)

    def _name_at(self, place: Place) -> str | None:
        project = self._projects.known_at(place)
        return project.name if project else None

    def _replay(self, path: Path) -> None:
        try:
            event = Event.loads(path.read_bytes())
            event.place = with_head(event.place, event.at)
            if event.action == "prompt" and event.entry and event.entry.origin == "user":
                event.entry.origin = origin_of_stored(event.entry.text)
            if self._gate.admit_again(event):
                self._record(event)
        except Exception as error:
            if isinstance(error, driver.StoreError):
                raise  # The database is at fault, so the event stays for the next try.
            log.exception("Could not store %s", path.name)
            path.rename(path.with_suffix(".damaged"))
            spool.note_missed(self._home, f"a spooled file was damaged; see {self._home.spool}")
        else:
            path.unlink()

    def _record(self, event: Event) -> Stored:
        try:
            project, target = self._project_of(event), target_of(event, self._projects)
            with self._store.writing() as db:
                event, project = file_event(db, event, project, target)
                session_id, record = record_event(db, event, project, prepared_record(event))
        except driver.StoreError as error:
            self.problem = f"Events wait in the spool, as the database refuses them. {error}"
            raise
        self.problem = None
        return Stored(event, project, session_id, record)

    def _where_it_moved(self, event: Event) -> Event:
        """Return a message as it would be filed, if its session has moved. A call may move on."""
        if event.pending or (event.entry and event.entry.call):
            return event
        with self._store.reading() as db:
            row = sessions.at_the_time(db, event)
        return filed_in(row, event).event if row else event

    def _project_of(self, event: Event) -> Project:
        project = None if event.folder else self._project_of_session(event)
        return project or self._projects.at(event.place)

    def _project_of_session(self, event: Event) -> Project | None:
        with self._store.reading() as db:
            return sessions.project_of(db, event)
