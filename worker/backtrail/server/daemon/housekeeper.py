"""Once a second: store what was spooled, and see whether the worker should go on."""

import logging
import os
import time
from collections.abc import Callable

from backtrail.base.loop import Loop
from backtrail.base.rendezvous import ROOT
from backtrail.base.system.heap import release_free_memory
from backtrail.base.system.locks import is_locked
from backtrail.memory.facade import Memory
from backtrail.server.traffic import Traffic

log = logging.getLogger(__name__)

IDLE_EXIT_SECONDS = 1800


class Housekeeper(Loop):
    def __init__(
        self,
        memory: Memory,
        traffic: Traffic,
        token: str,
        stays: bool,
        leave: Callable[[bool], None],
    ) -> None:
        """`leave` ends the worker; given True, it starts again."""
        super().__init__("housekeeper")
        self._memory, self._token, self._stays, self._leave = memory, token, stays, leave
        self._traffic = traffic
        self._port_setting = memory.settings.current.port

    def step(self) -> bool:
        memory = self._memory
        if reason := self._reason_to_leave():
            log.info("Stopping: %s", reason)
            self._leave(False)
        elif memory.is_damaged:
            memory.home.suspect.touch()
            self._leave(True)
        elif memory.settings.current.port != self._port_setting:
            self._leave(True)
        else:
            memory.background.tick()
            if self._traffic.open_requests:
                memory.background.keep_vectors_awake()
            release_free_memory()
        return False

    def _reason_to_leave(self) -> str | None:
        memory = self._memory
        found = memory.home.worker()
        if not found or (found.pid, found.token) != (os.getpid(), self._token):
            return "its clients can no longer find it"
        if not memory.home.database.exists() or not os.path.isdir(ROOT):
            return "its files were removed"
        if not self._stays and time.monotonic() - self._traffic.last_request_at > IDLE_EXIT_SECONDS:
            if not self._is_needed():
                return "nothing needs it"
            self._traffic.last_request_at = time.monotonic()
        return None

    def _is_needed(self) -> bool:
        is_in_use = self._traffic.open_requests > 0 or is_locked(self._memory.home.relays)
        return is_in_use or self._memory.background.is_busy()
