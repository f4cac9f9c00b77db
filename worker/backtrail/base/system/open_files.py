"""Files that something else may have open."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import IO

if sys.platform == "win32":
    import mmap
    import time
    from contextlib import suppress

    PATIENCE = 2

    def patiently(change: Callable[[], object]) -> None:
        """Replacing or deleting a file is refused while anyone reads it, if only for a moment."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            with suppress(PermissionError):
                change()
                return
            time.sleep(0.005)
        change()

    def written_so_far(file: IO[bytes]) -> bytes:
        if not os.fstat(file.fileno()).st_size:
            return b""
        with _mapped(file) as data:
            return data[:]

    def _mapped(file: IO[bytes]) -> mmap.mmap:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

else:

    def patiently(change: Callable[[], object]) -> None:
        change()

    def written_so_far(file: IO[bytes]) -> bytes:
        """Without moving the position, which its writer shares."""
        return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0)
