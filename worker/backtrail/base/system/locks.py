"""Locks between processes. Each ends with its process."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

if sys.platform == "win32":
    from backtrail.base.system.windows import lock, unlock
else:
    import fcntl

    def lock(descriptor: int, wait: bool, shared: bool) -> bool:
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        try:
            fcntl.flock(descriptor, kind | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return False
        return True

    def unlock(descriptor: int) -> None:
        """Closing the file releases the lock."""


__all__ = ["is_locked", "lock", "locked"]


@contextlib.contextmanager
def locked(path: Path, wait: bool = True, shared: bool = False) -> Iterator[bool]:
    """Hold an OS lock. Without `wait`, yield False if another process has it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "wb") as file:
        won = lock(file.fileno(), wait, shared)
        try:
            yield won
        finally:
            if won:
                unlock(file.fileno())


def is_locked(path: Path) -> bool:
    with locked(path, wait=False) as won:
        return not won
