"""Other programs' config files: an edit keeps their encoding, line endings, mode and links."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

from backtrail.base.errors import BacktrailError
from backtrail.base.files import write_file


def read(path: Path) -> str:
    data = path.read_bytes()
    return data.decode(json.detect_encoding(data), "replace")


def edit_all(changes: Mapping[Path, Callable[[str], str]]) -> None:
    """Each must parse before any is touched."""
    for path, change in changes.items():
        edit(path, lambda text, change=change: change(text) and text)  # type: ignore[misc]
    for path, change in changes.items():
        edit(path, change)


def edit(path: Path, change: Callable[[str], str]) -> bool:
    """`change` raises ValueError for text that does not parse. An empty result deletes the file."""
    path = path.resolve()
    data = path.read_bytes() if path.exists() else b""
    try:
        encoding = json.detect_encoding(data)
        before = data.decode(encoding)
        after = change(before.replace("\r\n", "\n"))
    except ValueError as error:
        raise BacktrailError(f"{path} does not parse ({error}), so it was left alone.") from None
    if after == before.replace("\r\n", "\n"):
        return False
    if after:
        mode = path.stat().st_mode & 0o777 if data else 0o600
        write_file(path, after.replace("\n", "\r\n") if "\r\n" in before else after, mode, encoding)
    else:
        path.unlink()
    return True
