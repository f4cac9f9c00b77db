"""Files that something else may have open."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO

if sys.platform == "win32":
    import mmap
    import time
    from contextlib import suppress

    PATIENCE = 2
    _PIECE = 1 << 22

    def patiently(change: Callable[[], object]) -> None:
        """Replacing or deleting a file is refused while anyone reads it, if only for a moment."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            with suppress(PermissionError):
                change()
                return
            time.sleep(0.005)
        change()

    def holds_any(path: Path, needles: list[str]) -> bool:
        """Mapped, since the bytes that SQLite has locked cannot be read."""
        wanted = [needle.encode(errors="replace").lower() for needle in needles]
        overlap = max(map(len, wanted))
        try:
            with path.open("rb") as file, _mapped(file) as data:
                pieces = (data[n : n + _PIECE + overlap] for n in range(0, len(data), _PIECE))
                return any(one in piece for piece in map(bytes.lower, pieces) for one in wanted)
        except (FileNotFoundError, ValueError):  # gone meanwhile, or empty
            return False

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

    def holds_any(path: Path, needles: list[str]) -> bool:
        """In another process: closing the database's files here would drop SQLite's locks."""
        import subprocess

        command = ["grep", "-aqiF", *(word for one in needles for word in ("-e", one)), str(path)]
        return subprocess.run(command, env={**os.environ, "LC_ALL": "C"}).returncode == 0

    def written_so_far(file: IO[bytes]) -> bytes:
        """Without moving the position, which its writer shares."""
        return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0)
