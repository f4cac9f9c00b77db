"""What every kind of distilling has in common."""

from abc import ABC, abstractmethod

from backtrail.edge.pauses import Pauses
from backtrail.llm.gateway import Gateway
from backtrail.settings import SettingsFile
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

    def _is_switched_off(self, folder: str, project: str | None) -> bool:
        """A switch that was set after the capture still keeps the text from a model."""
        paused = self._pauses.covering(folder, project)
        return bool(paused) or self._settings.load().switches.excludes_folders(folder)
