"""Runs the jobs that turn records into knowledge, the most urgent first."""

from typing import TypeVar

from backtrail.base.home import Home
from backtrail.base.loop import Loop
from backtrail.capture.transcript_follower import TranscriptFollower
from backtrail.distill.digests import DigestJob
from backtrail.distill.job import Job
from backtrail.distill.lessons.by_model import LessonJob
from backtrail.distill.lessons.instruction_files import InstructionFile, InstructionFileJob
from backtrail.distill.studying import StudyJob
from backtrail.distill.threads.by_model import ThreadJob
from backtrail.distill.turns.batches import IDLE_SECONDS, LONG_TURN_RECORDS, cut_batches
from backtrail.distill.turns.job import TurnJob
from backtrail.llm.gateway import Gateway
from backtrail.settings import Settings, SettingsFile
from backtrail.store import turns
from backtrail.store.database import Store

# A job gets a step only when those before it have nothing to do.
JOBS = (TurnJob, StudyJob, LessonJob, InstructionFileJob, ThreadJob, DigestJob)
SomeJob = TypeVar("SomeJob", bound=Job)


class Distiller(Loop):
    def __init__(
        self,
        home: Home,
        store: Store,
        settings: SettingsFile,
        gateway: Gateway,
        listener: TranscriptFollower,
    ) -> None:
        super().__init__("distiller")
        self._store, self._gateway, self._listener = store, gateway, listener
        self._jobs = [job(home, store, settings, gateway) for job in JOBS]
        self._settings: Settings | None = None

    def step(self) -> bool:
        self._notice_new_settings()
        self._listener.catch_up(self._ripe_turns(self._store.clock.now() - IDLE_SECONDS))
        return any(job.step() for job in self._jobs)

    def hurry(self, failed_too: bool = False) -> None:
        """Close every open turn, and make every retry due."""
        self._listener.catch_up(self._ripe_turns(float("inf")), waits=False)
        cut_batches(self._store, open_turns_too=True)
        self._retry_now(failed_too)
        self._job(LessonJob).hurry()
        self.wake()

    def read_instructions(self, files: list[InstructionFile]) -> None:
        self._job(InstructionFileJob).waiting += tuple(files)
        self.wake()

    @property
    def files_to_read(self) -> int:
        return len(self._job(InstructionFileJob).waiting)

    def retry(self) -> None:
        self._retry_now(failed_too=True)
        self.wake()

    def try_provider(self) -> str | None:
        return self._gateway.probe()

    def failures(self) -> list[str]:
        return [failure for job in self._jobs if (failure := job.failure())]

    def faults(self) -> list[str]:
        return [job.problem for job in self._jobs if job.problem]

    def _job(self, sort: type[SomeJob]) -> SomeJob:
        return next(job for job in self._jobs if isinstance(job, sort))

    def _ripe_turns(self, idle_since: float) -> list[int]:
        with self._store.reading() as db:
            return turns.ripe(db, idle_since, LONG_TURN_RECORDS)

    def _notice_new_settings(self) -> None:
        """The user may just have mended what the failures were about."""
        known, settings = self._settings, self._gateway.settings
        if settings is not known:
            self._retry_now(failed_too=known is not None and not settings.same_model_as(known))
            self._settings = settings

    def _retry_now(self, failed_too: bool) -> None:
        self._gateway.end_rest()
        for job in self._jobs:
            job.retry_now(failed_too)
