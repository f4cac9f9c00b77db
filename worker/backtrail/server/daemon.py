"""The worker as a process: its log, its lock on the data folder, its port and its end."""

import logging
import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from logging.handlers import RotatingFileHandler
from typing import IO

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.base.loop import Loop
from backtrail.base.rendezvous import ROOT
from backtrail.base.system.disk import retry_while_open
from backtrail.base.system.locks import is_locked, lock, locked
from backtrail.base.system.resources import release_free_memory
from backtrail.memory.facade import Memory
from backtrail.privacy.redact import redact
from backtrail.server.api.guard import Traffic

log = logging.getLogger(__name__)

# A predecessor may have closed its port, and not yet have exited.
ELECTION_PATIENCE = 10
IDLE_EXIT_SECONDS = 1800


class _Redacting(logging.Formatter):
    """Redacts the log, like everything else that reaches the disk."""

    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def start_logging(home: Home) -> None:
    handler = RotatingFileHandler(home.logs / "worker.log", "a", 1 << 20, 2, "utf-8")
    handler.setFormatter(_Redacting("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("backtrail").setLevel(logging.INFO)


@contextmanager
def elected(home: Home) -> Iterator[None]:
    """Be the one worker of the data folder, or raise if there is another."""
    deadline = time.monotonic() + ELECTION_PATIENCE
    while time.monotonic() < deadline:
        with locked(home.election, wait=False) as won:
            if won:
                yield
                return
        if worker := home.worker():
            raise BacktrailError(f"A worker (pid {worker.pid}) is serving {home.path} already.")
        time.sleep(0.02)
    raise BacktrailError(f"Another process holds {home.election}, and does not serve.")


def listen(port: int) -> socket.socket:
    """Listen on that port or, if it is taken, on a free one."""
    try:
        return socket.create_server(("127.0.0.1", port), backlog=1024)
    except OSError:
        return socket.create_server(("127.0.0.1", 0), backlog=1024)


class AddressFile:
    """Tells clients where the worker is. They believe it only while we hold its lock."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._file: IO[str] | None = None

    def post(self, port: int, version: str) -> None:
        self._remove()
        self._file = self._home.address.open("w", encoding="utf-8")
        self._file.write(f"{port} {os.getpid()} {version}\n")
        self._file.flush()
        lock(self._file.fileno(), wait=True, shared=False)

    def withdraw(self) -> None:
        if self._file:
            is_ours = (worker := self._home.worker()) and worker.pid == os.getpid()
            self._file.close()
            self._file = None
            if is_ours:
                self._remove()

    def _remove(self) -> None:
        with suppress(PermissionError):  # Once unlocked, the file misleads nobody.
            retry_while_open(lambda: self._home.address.unlink(missing_ok=True))


class Housekeeper(Loop):
    """Once a second, stores what was spooled and sees whether the worker should go on."""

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
