"""The end of a file that another program is writing."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress

from backtrail.base.json_values import Json, mapping


def last_bytes(path: str, most: int) -> bytes:
    with suppress(OSError, ValueError):
        if os.path.isfile(path):  # a pipe would block
            with open(path, "rb") as file:
                file.seek(max(os.fstat(file.fileno()).st_size - most, 0))
                return file.read(most)
    return b""


def lines_backwards(path: str, most: int) -> Iterator[bytes]:
    """The whole lines among the last `most` bytes. It reads little more than is asked for."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                size = position = os.fstat(file.fileno()).st_size
                rest, step = b"", 1 << 14
                while position and size - position < most:
                    step = min(step * 2, position)
                    position = file.seek(position - step)
                    rest, *lines = (file.read(step) + rest).split(b"\n")
                    yield from reversed(lines if position else [rest, *lines])


def rows_backwards(path: str, most: int) -> Iterator[Json]:
    """Yield the JSON objects on those lines, and pass over any that is damaged."""
    for line in lines_backwards(path, most):
        with suppress(ValueError, RecursionError):
            yield mapping(json.loads(line))
