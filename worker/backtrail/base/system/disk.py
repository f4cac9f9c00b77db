"""A full disk, under one name wherever it shows."""

from __future__ import annotations

import errno
import shutil
from pathlib import Path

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
    """An error's message; the system's words for a full disk do not say which."""
    if not is_out_of_room(error):
        return str(error)
    path = getattr(error, "filename", None)
    return full_disk_notice(Path(path).parent) if path else "The disk is full; make room on it."
