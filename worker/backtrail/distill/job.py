"""What every kind of distilling has in common."""

from abc import ABC, abstractmethod

from backtrail.events.pauses import Pauses
from backtrail.llm.gateway import Gateway
from backtrail.model import Heading
from backtrail.settings import SettingsFile
from backtrail.store import projects
from backtrail.store.database import Store


class Job(ABC):
    def __init__(
        self, store: Store, settings: SettingsFile, pauses: Pauses, gateway: Gateway
    ) -> None:
        self._store, self._settings, self._pauses, self._gateway = store, settings, pauses, gateway

    @abstractmethod
    def step(self) -> bool:
        """Do one piece of work, with the model or by rules. False if none is due."""

    @abstractmethod
    def retry_now(self, failed_too: bool) -> None:
        """Make due what waits for a retry, and perhaps what was given up."""

    @abstractmethod
    def failure(self) -> str | None:
        """For status: what the model failed on and why, as in "a digest (the server …)"."""

    def _is_switched_off(self, record: Heading, worktree: str = "") -> bool:
        """A switch that was set after the capture still keeps the text from a model."""
        with self._store.reading() as db:  # the worktree may be gone
            roots = [c.root for c in projects.checkouts(db) if c.project.id == record.project_id]
        paused = self._pauses.covering(worktree, record.project)
        return bool(paused) or self._settings.load().switches.excludes_folders(worktree, *roots)
