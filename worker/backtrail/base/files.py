"""Small files: written in one step, and read as JSON."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from backtrail.base.system.open_files import patiently


def write_file(path: Path, text: str, mode: int = 0o600, encoding: str = "utf-8") -> None:
    """Replace the file in one step, so that no reader sees half of it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(text.encode(encoding, "surrogateescape"))
        patiently(lambda: draft.replace(path))
    except OSError:
        draft.unlink(missing_ok=True)
        raise


def read_object(path: Path) -> dict[str, Any]:
    """A JSON object that people edit: empty if the file is, and ValueError if it is not one."""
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
    """A JSON object that only we write; if it is damaged, we start again."""
    try:
        return read_object(path)
    except (OSError, ValueError):
        return {}


def write_object(path: Path, value: dict[str, Any], mode: int = 0o600) -> None:
    write_file(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n", mode)
