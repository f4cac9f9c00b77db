"""What differs from one operating system to another.

This file holds what a hook's fast path needs, since each further module would cost it time.
"""

import sys

IS_WINDOWS = sys.platform == "win32"

if sys.platform == "win32":
    import os as raw

    from backtrail.base.system.windows import is_held, read_some, slashed, variable
else:
    import fcntl
    import posix as raw
    import select

    variable = raw.environ.get
    slashed = str

    def is_held(descriptor: int) -> bool:
        """Whether another process has the file's exclusive lock."""
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        return False

    def read_some(descriptor: int, seconds: float) -> "bytes | None":
        """Return the next bytes: empty ones at the stream's end, or None after that much silence.

        What is waiting is always read, however long this process was kept from running.
        """
        try:
            is_ready = select.select([descriptor], [], [], max(seconds, 0))[0]
            return raw.read(descriptor, 1 << 16) if is_ready else None
        except OSError:
            return b""


# `raw` is `os`, or where that would be slow to import, the part of it that is built in.
__all__ = ["IS_WINDOWS", "is_held", "raw", "read_some", "slashed", "variable"]
