"""`Memory`: all that the worker's fronts can ask of a data folder."""

import logging
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from backtrail.base.errors import BacktrailError, BadInput
from backtrail.base.home import Home
from backtrail.base.json_values import Json
from backtrail.base.system.disk import full_disk_notice, is_out_of_room
from backtrail.base.text import count
from backtrail.clock import Clock
from backtrail.curate.forget_plan import ForgetRequest, Forgotten
from backtrail.curate.notes import NoteRequest
from backtrail.curate.review import Waiting
from backtrail.events.event import Envelope
from backtrail.events.pauses import Pauses
from backtrail.llm import providers
from backtrail.llm.request import Transport
from backtrail.memory import projects, status
from backtrail.memory.background import Background
from backtrail.memory.conversations import Conversations
from backtrail.memory.feed import Feed
from backtrail.memory.hooks import Answer, Hooks
from backtrail.memory.knowledge import Knowledge
from backtrail.memory.parts import Parts
from backtrail.memory.views import Views
from backtrail.model import Project, Record
from backtrail.recall.reader import Fetched, Listing
from backtrail.repo.scope import Caller, Scope
from backtrail.search.requests import FetchRequest, SearchRequest, TimelineRequest
from backtrail.settings import SettingsFile
from backtrail.store import erasing, records
from backtrail.store.file.driver import Damaged, StoreError
from backtrail.store.hidden_records import Hidden
from backtrail.sync.outcome import Outcome

if TYPE_CHECKING:
    from backtrail.memory.transfers import Transfers

log = logging.getLogger(__name__)


class Memory:
    """One data folder, open. Any thread may call any method.

    Larger groups of methods have an attribute each: `knowledge` for lessons and threads; `feed`,
    `views`, `conversations` and `undo` for the viewer; `background` for the work between requests;
    and `transfers` for import and export. `parts` is for tests and benchmarks, and for no front.
    """

    def __init__(
        self,
        home: Home,
        settings: SettingsFile,
        clock: Clock,
        transport: Transport = providers.complete,
    ) -> None:
        self.home = home
        self.settings = settings
        self.clock = clock
        self.version = status.VERSION
        self.parts = Parts(home, settings, clock, transport)
        self.knowledge = Knowledge(self.parts)
        self.feed = Feed(self.parts.store, self.parts.scopes)
        self.views = Views(self.parts.store)
        self.conversations = Conversations(self.parts.store)
        self.undo = self.parts.undo
        self.background = Background(self.parts)
        self._hooks = Hooks(self.parts, self._start_notices)
        # A server sets these two once it listens.
        self.port = 0
        self.viewer_address: Callable[[], str] | None = None
        self.viewer_link: Callable[[], str] | None = None  # It signs a browser in, once.

    @property
    def transfers(self) -> "Transfers":
        from backtrail.memory.transfers import Transfers  # The worker never needs its megabytes.

        return Transfers(self.home, self.parts.store)

    # Hooks

    def answer(self, envelope: Envelope, payload: Json) -> Answer:
        """Store a hook's event, and return what the agent and the user are to be told."""
        return self._hooks.answer(envelope, payload)

    def answer_hook(self, body: bytes) -> bytes:
        """Do as `answer`, from the bytes that a hook posts to the bytes that it prints."""
        return self._hooks.answer_bytes(body)

    def make_way_for_a_hook(self) -> bool:
        """Hold upkeep back. Return False if the store is busy, so that the hook should spool."""
        self.parts.upkeep.stand_back()
        return not self.parts.store.is_being_rewritten

    # Reading

    def search(self, caller: Caller, request: SearchRequest, kinds: str | None = None) -> Listing:
        """Find records. `kinds` narrows the search further, as a second `type` would."""
        return self.parts.reader.search(caller, request, kinds)

    def count_results(self, caller: Caller, request: SearchRequest, most: int) -> int:
        """Count the results of a search, up to `most`."""
        return self.parts.reader.count(caller, request, most)

    def timeline(self, caller: Caller, request: TimelineRequest) -> Listing:
        """List what happened around a record or a query's best match, or else the history."""
        return self.parts.reader.timeline(caller, request)

    def fetch(self, request: FetchRequest, caller: Caller | None = None) -> Fetched:
        """Read records in full. Their freshness is judged in the caller's checkout, if any."""
        return self.parts.reader.fetch(request, caller)

    def record(self, record_id: int, caller: Caller | None = None) -> Record:
        """Read one record in full, or raise `NotFound`."""
        return self.parts.reader.record(record_id, caller)

    # Curating

    def remember(self, caller: Caller, request: NoteRequest) -> Record:
        """Save a note. Saying the same again returns the same note."""
        return self.parts.notes.remember(caller, request)

    def forget(self, caller: Caller, request: ForgetRequest) -> Forgotten:
        """Erase records for a person, or hide them for a week for an agent."""
        return self.parts.forgetter.forget(caller, request)

    def pin(self, caller: Caller, record_id: int, pinned: bool) -> Record:
        """Set whether a record opens every session. An agent's pin waits for review."""
        return self.parts.review.pin(caller, record_id, pinned)

    def waiting(self) -> list[Waiting]:
        """Return the records that wait for the user's review."""
        return self.parts.review.waiting()

    def hidden(self, were_named: bool = True) -> list[Hidden]:
        """Return the records that an agent forgot by name, or else those that went with them."""
        return self.parts.review.hidden(were_named)

    def decide(self, caller: Caller, action: str, ids: list[int]) -> None:
        """Approve or reject waiting records, restore hidden ones, or mark hinted ones as wrong."""
        review = self.parts.review
        match action:
            case "approve":
                review.approve(caller, ids)
            case "reject":
                if never_approved := review.reject(caller, ids):
                    self.forget(caller, ForgetRequest(ids=never_approved))
            case "restore":
                review.restore(caller, ids)
            case "wrong" | "right":
                review.mark_wrong(caller, ids, action == "wrong")
            case _:
                raise BadInput(f"Unknown decision {action[:40]!r}.")

    # Projects

    def scope(self, caller: Caller, name: str | None) -> Scope:
        """Return which project a request is about: the one named, or else the caller's."""
        return self.parts.scopes.of(caller, name)

    def project_named(self, name: str) -> Project:
        """Find a project by its name or by the path of a checkout, or raise `NotFound`."""
        return self.parts.scopes.named(name)

    def projects(self) -> list[dict[str, Any]]:
        """Return each project's name, size and folders, the most recently active first."""
        return projects.listing(self.parts)

    def rename_project(self, name: str, new_name: str) -> str:
        """Rename a project, and return a sentence that says so."""
        return projects.rename(self.parts, name, new_name)

    def merge_projects(self, name: str, into: str) -> str:
        """Move all of one project into another, and return a sentence that says so."""
        return projects.merge(self.parts, name, into)

    def pause(self, project: str = Pauses.EVERYTHING) -> None:
        """Stop recording one project, or all."""
        projects.pause(self.parts, project)

    def resume(self, project: str = Pauses.EVERYTHING) -> None:
        """End the pause of one project, or the pause of all."""
        Pauses(self.home).end(project)

    # Health

    def status(self) -> dict[str, Any]:
        """Return the report that `backtrail status --json` prints."""
        return status.status(self.parts, self.port)

    def problems(self) -> list[str]:
        """Return a sentence for each thing that is wrong, with the command that mends it."""
        return status.problems(self.parts, self.port)

    @property
    def is_damaged(self) -> bool:
        """Whether a query has found the database damaged. A new worker mends it."""
        return self.parts.store.is_damaged

    def explain(self, error: Exception) -> str | None:
        """Return a sentence on why a request failed, or None if the error is a fault of ours.

        Such faults, and those of the database, are logged.
        """
        if is_out_of_room(error):
            return full_disk_notice(self.home.path)
        if isinstance(error, StoreError) or not isinstance(error, BacktrailError):
            log.error("A request failed", exc_info=error)
        if isinstance(error, Damaged):
            return "The database is damaged, and the worker is repairing it; try again in a moment."
        return str(error) if isinstance(error, BacktrailError) else None

    def try_provider(self) -> str | None:
        """Send the model one small request, and return why it failed, or None."""
        return self.parts.distiller.try_provider()

    def take_probe(self, word: str) -> bool:
        """Search for the doctor's test event, and remove it with the project that it made."""
        request = SearchRequest(query=word, type="prompt", orderBy="date_desc", project="*")
        results = self.search(Caller(), request).answer.results
        probes = [heading for heading in results if heading.session == word]
        with self.parts.store.writing() as db:
            for probe in probes:
                records.delete(db, [probe.id])
                erasing.drop_if_empty(db, None, word)
                if (probe.project or "").startswith("backtrail-doctor-"):
                    erasing.drop_if_empty(db, probe.project_id, None)
        self.parts.projects.reconsider()
        return bool(probes)

    # The store

    def back_up(self, by_hand: bool) -> Path | None:
        """Copy the database and return the copy. A daily backup that is not due gives None."""
        return self.parts.scrubber.back_up(by_hand)

    def sync(self, caller: Caller, agreed: Collection[str] = ()) -> Outcome:
        """Exchange records with the hub now. A new project is only offered, unless `agreed`."""
        return self.parts.syncer.sync(caller, agreed)

    def shut_down(self) -> None:
        """Stop the vector child, and leave the database as one file that can be copied."""
        self.parts.vectors.shut_down()
        self.parts.store.checkpoint()

    def close(self) -> None:
        """Close the database. No method may be called afterwards."""
        self.parts.store.close()

    def _start_notices(self) -> list[str]:
        notices = [self.viewer_address()] if self.viewer_address else []
        if number := len(self.waiting()) + len(self.hidden()):
            notices.append(f"{count(number, 'record')} to review: {self.home.command('review')}")
        return [*notices, *self.problems()]
