"""The end of a file that another program is writing."""

from __future__ import annotations

import os
from contextlib import suppress


def last_bytes(path: str, most: int) -> bytes:
    with suppress(OSError, ValueError):
        if os.path.isfile(path):  # a pipe would block
            with open(path, "rb") as file:
                file.seek(max(os.fstat(file.fileno()).st_size - most, 0))
                return file.read(most)
    return b""
