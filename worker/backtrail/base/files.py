"""Writes small files in one step, reads them as JSON, and reads the end of a growing one."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from backtrail.base.json_values import Json, mapping
from backtrail.base.system.disk import retry_while_open


def write_file(path: Path, text: str, mode: int = 0o600, encoding: str = "utf-8") -> None:
    """Replace the file in one step, so that no reader sees half of it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(text.encode(encoding, "surrogateescape"))
        retry_while_open(lambda: draft.replace(path))
    except OSError:
        draft.unlink(missing_ok=True)
        raise


def read_object(path: Path) -> dict[str, Any]:
    """Read a JSON object that people edit. Raise ValueError if the file holds anything else."""
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return {}
    # Given bytes, json detects byte-order marks and UTF-16 by itself.
    value = json.loads(data) if data.strip() else {}
    if not isinstance(value, dict):
        raise ValueError("it must hold one JSON object")
    return value


def read_state(path: Path) -> dict[str, Any]:
    """Read a JSON object that only we write. A damaged file counts as empty."""
    try:
        return read_object(path)
    except (OSError, ValueError):
        return {}


def write_object(path: Path, value: dict[str, Any]) -> None:
    write_file(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def last_bytes(path: str, most: int) -> bytes:
    """Return the end of the file, or nothing if it cannot be read."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):  # a pipe would block
            with open(path, "rb") as file:
                file.seek(max(os.fstat(file.fileno()).st_size - most, 0))
                return file.read(most)
    return b""


def lines_backwards(path: str, most: int) -> Iterator[bytes]:
    """Yield the whole lines among the last `most` bytes, the last line first."""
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
