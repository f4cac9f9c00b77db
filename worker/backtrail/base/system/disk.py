"""Copes with a full disk, and with files that another process has open."""

from __future__ import annotations

import errno
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO

# Less than this does not hold a busy minute's events.
NEARLY_FULL_BYTES = 1 << 20


def is_nearly_full(path: Path) -> bool:
    folder = next(folder for folder in (path, *path.parents) if folder.exists())
    return shutil.disk_usage(folder).free < NEARLY_FULL_BYTES


def is_out_of_room(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def full_disk_notice(folder: Path) -> str:
    return f"The disk that holds {folder} is full; make room on it."


def describe(error: Exception) -> str:
    """Return the error's message. For a full disk, it names the folder."""
    if not is_out_of_room(error):
        return str(error)
    path = getattr(error, "filename", None)
    return full_disk_notice(Path(path).parent) if path else "The disk is full; make room on it."


if sys.platform == "win32":
    import mmap
    import time
    from contextlib import suppress

    RETRY_SECONDS = 2

    def retry_while_open(change: Callable[[], object]) -> None:
        """Replace or delete a file, which Windows refuses for as long as anyone reads it."""
        deadline = time.monotonic() + RETRY_SECONDS
        while time.monotonic() < deadline:
            with suppress(PermissionError):
                change()
                return
            time.sleep(0.005)
        change()

    def written_so_far(file: IO[bytes]) -> bytes:
        if not os.fstat(file.fileno()).st_size:
            return b""
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return data[:]

else:

    def retry_while_open(change: Callable[[], object]) -> None:
        change()

    def written_so_far(file: IO[bytes]) -> bytes:
        """Read the file without moving its position, which its writer shares."""
        return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0)
