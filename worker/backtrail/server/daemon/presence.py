"""Being the one worker of a data folder, and letting its clients find us."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.base.system.disk import retry_while_open
from backtrail.base.system.locks import lock, locked

# A predecessor may have closed its port, and not yet have exited.
ELECTION_PATIENCE = 10


@contextmanager
def elected(home: Home) -> Iterator[None]:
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
    """On that port or, if it is taken, on a free one."""
    try:
        return socket.create_server(("127.0.0.1", port), backlog=1024)
    except OSError:
        return socket.create_server(("127.0.0.1", 0), backlog=1024)


class Notice:
    """The address file. `base.rendezvous.find_worker` believes it only while we hold its lock."""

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
        with suppress(PermissionError):  # unlocked, it misleads nobody
            retry_while_open(lambda: self._home.address.unlink(missing_ok=True))
