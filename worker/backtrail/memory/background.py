"""The work that goes on between requests: starting it, waiting for it, and doing it at once."""

import time
from collections.abc import Callable
from contextlib import suppress

from backtrail.events import spool
from backtrail.memory.parts import Parts
from backtrail.recall.other_sessions import is_running
from backtrail.store import batches, sessions
from backtrail.store.file import catching_up, restoring
from backtrail.store.file.driver import StoreError


class Background:
    def __init__(self, parts: Parts) -> None:
        self._parts, self._marks = parts, (0, 0)

    def start(self) -> None:
        parts = self._parts
        for loop in (
            parts.distiller,
            parts.vectors,
            parts.upkeep,
            parts.syncer,
            parts.notes_folders,
        ):
            loop.start()

    def tick(self) -> None:
        """Store what was spooled, and note which ids were given out."""
        parts = self._parts
        with suppress(StoreError):  # the intake reports it as its problem
            if parts.intake.drain():
                parts.distiller.wake()
            with parts.store.reading() as db:
                marks = catching_up.marks(db)
            if marks != self._marks:
                with suppress(OSError):  # a full disk shows in status
                    restoring.note_marks(parts.home, marks)
                    self._marks = marks

    def is_busy(self) -> bool:
        """Return whether a session is open, or work is under way."""
        parts = self._parts
        with parts.store.reading() as db:
            has_session = any(map(is_running, sessions.unended(db)))
        return has_session or not (parts.distiller.is_idle and parts.vectors.is_idle)

    def retry_failed(self) -> None:
        """Ask the model again about everything that it failed on."""
        self._parts.distiller.retry()

    def reindex(self) -> None:
        """Build the vector index afresh from the database."""
        self._parts.vectors.rebuild()

    def keep_vectors_awake(self) -> None:
        """Put off the end of the vector child, if it is running."""
        self._parts.vectors.keep_awake()

    def sync_soon(self) -> None:
        """Make the next exchange with the hub due now."""
        self._parts.syncer.hurry()

    def distill_now(self) -> None:
        """Distill what is due in this thread, for a memory that was never started."""
        while self._parts.distiller.step():
            pass

    def index_now(self) -> None:
        """Bring the vector index up to date in this thread, as `distill_now` does."""
        self._parts.vectors.need()
        while self._parts.vectors.step():
            pass

    def flush(self, seconds: float, retry: bool) -> None:
        """Do all that waits. Return when it is done, or when it plainly will not be in time."""
        parts, deadline = self._parts, time.monotonic() + seconds

        def wait_until(is_done: Callable[[], bool]) -> None:
            while time.monotonic() < deadline and not is_done():
                time.sleep(0.02)

        parts.intake.drain()
        parts.distiller.hurry(failed_too=retry)
        wait_until(lambda: self._has_distilled(deadline - time.monotonic()))
        parts.notes_folders.hurry()
        wait_until(lambda: parts.notes_folders.is_idle)
        parts.upkeep.hurry()
        wait_until(lambda: parts.upkeep.is_idle)
        parts.vectors.need()
        wait_until(lambda: parts.vectors.is_settled)

    def _has_distilled(self, seconds_left: float) -> bool:
        if not self._parts.distiller.is_idle:
            return False
        with self._parts.store.reading() as db:
            is_waiting = batches.pending(db) or spool.waiting(self._parts.home)
            return not is_waiting or (batches.next_retry(db) or 0) > db.clock.now() + seconds_left
