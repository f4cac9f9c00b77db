"""Being the one worker of a data folder, and letting its clients find us."""

import fcntl
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.base.system.locks import locked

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
        draft = self._home.state / "address.draft"
        self._file = draft.open("w")
        fcntl.flock(self._file, fcntl.LOCK_EX)
        self._file.write(f"{port} {os.getpid()} {version}\n")
        self._file.flush()
        draft.replace(self._home.address)

    def withdraw(self) -> None:
        if self._file:
            if (worker := self._home.worker()) and worker.pid == os.getpid():
                self._home.address.unlink(missing_ok=True)
            self._file.close()
            self._file = None
