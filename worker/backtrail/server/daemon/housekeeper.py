"""Once a second: store what was spooled, and see whether the worker should go on."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress

from backtrail.base.loop import Loop
from backtrail.base.rendezvous import ROOT
from backtrail.base.system.locks import is_locked
from backtrail.memory.parts import Parts
from backtrail.recall.live_sessions import is_running
from backtrail.server import mcp
from backtrail.store import sessions
from backtrail.store.file import catching_up, driver, restoring

log = logging.getLogger(__name__)

IDLE_EXIT_SECONDS = 1800


class Housekeeper(Loop):
    def __init__(
        self, services: Parts, token: str, stays: bool, leave: Callable[[bool], None]
    ) -> None:
        """`leave` ends the worker; given True, it starts again."""
        super().__init__("housekeeper")
        self._services, self._token, self._stays, self._leave = services, token, stays, leave
        self._marks = 0, 0
        self._port_setting = services.settings.current.port

    def step(self) -> bool:
        services = self._services
        if reason := self._reason_to_leave():
            log.info("Stopping: %s", reason)
            self._leave(False)
        elif services.store.is_damaged:
            services.home.suspect.touch()
            self._leave(True)
        elif services.settings.current.port != self._port_setting:
            self._leave(True)
        else:
            with suppress(driver.StoreError):  # the intake reports it as its problem
                if services.intake.drain():
                    services.distiller.wake()
                self._note_marks()
            if services.open_requests:
                services.vectors.keep_awake()
            if is_locked(services.home.relays):
                mcp.load()  # before the agent's first call has to wait for it
        return False

    def _note_marks(self) -> None:
        with self._services.store.reading() as db:
            marks = catching_up.marks(db)
        if marks != self._marks:
            restoring.note_marks(self._services.home, marks)
            self._marks = marks

    def _reason_to_leave(self) -> str | None:
        services = self._services
        found = services.home.worker()
        if not found or (found.pid, found.token) != (os.getpid(), self._token):
            return "its clients can no longer find it"
        if not services.home.database.exists() or not os.path.isdir(ROOT):
            return "its files were removed"
        if not self._stays and time.monotonic() - services.last_request_at > IDLE_EXIT_SECONDS:
            if not self._is_needed():
                return "nothing needs it"
            services.last_request_at = time.monotonic()
        return None

    def _is_needed(self) -> bool:
        services = self._services
        with services.store.reading() as db:
            has_session = any(map(is_running, sessions.unended(db)))
        is_in_use = services.open_requests > 0 or is_locked(services.home.relays)
        return (
            has_session
            or is_in_use
            or not (services.distiller.is_idle and services.vectors.is_idle)
        )
