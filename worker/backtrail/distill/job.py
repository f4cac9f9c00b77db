"""What every kind of distilling has in common."""

import logging
from abc import ABC, abstractmethod
from typing import ClassVar

from backtrail.base.home import Home
from backtrail.events.pauses import Pauses
from backtrail.llm.answers import Answer
from backtrail.llm.failures import BACKOFF, ModelError, NotAsked, ProviderError
from backtrail.llm.gateway import Gateway
from backtrail.llm.request import Request
from backtrail.model import Heading
from backtrail.settings import SettingsFile
from backtrail.store import projects
from backtrail.store.database import Store

log = logging.getLogger(__name__)


class Job(ABC):
    problem: str | None = None  # a fault of our own, for status

    def __init__(self, home: Home, store: Store, settings: SettingsFile, gateway: Gateway) -> None:
        self._home, self._store, self._settings, self._gateway = home, store, settings, gateway
        self._pauses = Pauses(home)

    @abstractmethod
    def step(self) -> bool:
        """Do one piece of work, with the model or by rules. False if none is due."""

    def retry_now(self, failed_too: bool) -> None:
        """Make due what waits for a retry, and perhaps what was given up."""
        return

    def failure(self) -> str | None:
        """Say what the model failed on and why, as in "a thread (the server …)"."""
        return None

    def _is_switched_off(self, record: Heading, worktree: str = "") -> bool:
        """A switch that was set after the capture still keeps the text from a model."""
        with self._store.reading() as db:  # the worktree may be gone
            roots = [c.root for c in projects.checkouts(db) if c.project.id == record.project_id]
        paused = self._pauses.covering(worktree, record.project)
        return bool(paused) or self._settings.load().switches.excludes_folders(worktree, *roots)


class OccasionalJob(Job):
    """It has the model improve on what rules have made already, so nothing waits for it."""

    subject: ClassVar[str]  # for status
    _error: str | None = None
    _due_at = 0.0

    def retry_now(self, failed_too: bool) -> None:
        self._due_at = 0
        if failed_too:
            self._error = None

    def failure(self) -> str | None:
        return f"{self.subject} ({self._error})" if self._error else None

    @property
    def _may_ask(self) -> bool:
        is_due = self._store.clock.now() >= self._due_at
        return is_due and self._gateway.has_model and not self._gateway.rest_left

    def _ask(self, request: Request, model: type[Answer]) -> Answer | None:
        """Return the answer, or None if it was of no use. Raise NotAsked to be tried again."""
        try:
            answer, self._error = self._gateway.ask(request, model), None
        except ModelError as error:
            log.warning("The model failed on %s: %s", self.subject, type(error).__name__)
            self._error, self._due_at = str(error), self._store.clock.now() + BACKOFF[1]
            if isinstance(error, ProviderError) and error.is_free_to_repeat:
                raise NotAsked from error
            return None
        return answer
