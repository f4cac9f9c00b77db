"""`Memory`: all that can be asked of a data folder."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from backtrail.base.errors import BadInput
from backtrail.base.home import Home
from backtrail.base.text import count
from backtrail.clock import Clock
from backtrail.curate.forget_plan import ForgetRequest
from backtrail.events.pauses import Pauses
from backtrail.llm import providers
from backtrail.llm.request import Transport
from backtrail.memory import projects, status
from backtrail.memory.background import Background
from backtrail.memory.hooks import Hooks
from backtrail.memory.knowledge import Knowledge
from backtrail.memory.parts import Parts
from backtrail.repo.scope import Caller
from backtrail.search.requests import SearchRequest
from backtrail.settings import SettingsFile
from backtrail.store import erasing, records

if TYPE_CHECKING:
    from backtrail.memory.transfers import Transfers


class Memory:
    def __init__(
        self,
        home: Home,
        settings: SettingsFile,
        clock: Clock,
        transport: Transport = providers.complete,
    ) -> None:
        self.home, self.settings, self.clock, self.version = home, settings, clock, status.VERSION
        # Tests may look behind the facade. Fronts do not.
        self.parts = parts = Parts(home, settings, clock, transport)
        # A server fills these in.
        self.port = 0
        self.viewer_address: Callable[[], str] | None = None

        hooks = Hooks(parts, self._state)
        self.answer, self.answer_hook = hooks.answer, hooks.answer_bytes

        self.search, self.timeline = parts.reader.search, parts.reader.timeline
        self.fetch, self.record = parts.reader.fetch, parts.reader.record
        self.scope, self.project_named = parts.scopes.of, parts.scopes.named
        self.reading = parts.store.reading  # a snapshot, for the viewer's pages

        self.remember, self.forget = parts.notes.remember, parts.forgetter.forget
        self.pin = parts.review.pin
        self.waiting, self.hidden = parts.review.waiting, parts.review.hidden

        self.knowledge = Knowledge(parts)
        self.back_up = parts.scrubber.back_up
        self.sync, self.sync_soon = parts.syncer.sync, parts.syncer.hurry

        self.background = Background(parts)
        self.try_provider, self.retry_failed = parts.distiller.try_provider, parts.distiller.retry
        self.reindex, self.keep_vectors_awake = parts.vectors.rebuild, parts.vectors.keep_awake

    @property
    def transfers(self) -> "Transfers":
        from backtrail.memory.transfers import Transfers  # megabytes that the worker never uses

        return Transfers(self.home, self.parts.store)

    def make_way_for_a_hook(self) -> bool:
        """False while the hook had better spool its event."""
        self.parts.upkeep.stand_back()
        return not self.parts.store.is_being_rewritten

    def decide(self, caller: Caller, action: str, ids: list[int]) -> None:
        """On records that wait for review, are hidden, or were hinted."""
        review = self.parts.review
        if action == "approve":
            review.approve(caller, ids)
        elif action == "restore":
            review.restore(caller, ids)
        elif action == "wrong":
            review.mark_wrong(caller, ids)
        elif action != "reject":
            raise BadInput(f"Unknown decision {action[:40]!r}.")
        elif unwanted := review.reject(caller, ids):
            self.forget(caller, ForgetRequest(ids=unwanted))

    def projects(self) -> list[dict[str, Any]]:
        return projects.listing(self.parts)

    def rename_project(self, name: str, new_name: str) -> str:
        return projects.rename(self.parts, name, new_name)

    def merge_projects(self, name: str, into: str) -> str:
        return projects.merge(self.parts, name, into)

    def pause(self, project: str = Pauses.EVERYTHING) -> None:
        projects.pause(self.parts, project)

    def resume(self, project: str = Pauses.EVERYTHING) -> None:
        Pauses(self.home).end(project)

    def status(self) -> dict[str, Any]:
        return status.status(self.parts, self.port)

    def problems(self) -> list[str]:
        return status.problems(self.parts, self.port)

    @property
    def is_damaged(self) -> bool:
        return self.parts.store.is_damaged

    def take_probe(self, word: str) -> bool:
        """Search for the doctor's event, and remove it with the scratch project that it made."""
        request = SearchRequest(query=word, type="prompt", orderBy="date_desc", project="*")
        found = [h for h in self.search(Caller(), request).answer.results if h.session == word]
        with self.parts.store.writing() as db:
            for probe in found:
                records.delete(db, [probe.id])
                erasing.drop_if_empty(db, None, word)
                if (probe.project or "").startswith("backtrail-doctor-"):
                    erasing.drop_if_empty(db, probe.project_id, None)
        self.parts.projects.reconsider()
        return bool(found)

    def shut_down(self) -> None:
        self.parts.vectors.shut_down()
        self.parts.store.checkpoint()

    def close(self) -> None:
        self.parts.store.close()

    def _state(self) -> list[str]:
        notices = [self.viewer_address()] if self.viewer_address else []
        if number := len(self.waiting()) + len(self.hidden()):
            notices.append(f"{count(number, 'record')} to review: {self.home.command('review')}")
        return [*notices, *self.problems()]
