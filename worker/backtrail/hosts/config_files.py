"""Reads and edits other programs' config files, in TOML or in JSON with comments.

An edit is a change to the parsed file. The new text is written only if it parses to exactly that,
and it keeps the file's comments, encoding, line endings, mode and links.
"""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from backtrail.base.errors import BacktrailError
from backtrail.base.files import write_file
from backtrail.base.json_values import Json, mapping
from backtrail.hosts import jsonc, toml_tables

# It changes its argument, and raises ValueError if that has the wrong shape.
Change = Callable[[Json], object]


class Setting(NamedTuple):
    value: Any = None
    path: Path | None = None  # of the file that sets it


class _Format(Protocol):
    NEW_FILE: str

    def loads(self, text: str) -> Json: ...

    def updated(self, text: str, wanted: Json) -> str: ...


def read(path: Path) -> str:
    data = path.read_bytes()
    return data.decode(json.detect_encoding(data), "replace")


def load(path: Path) -> Json:
    """A file that is missing, or does not parse, counts as empty."""
    with suppress(OSError, ValueError):
        return _format_of(path).loads(read(path))
    return {}


def setting(paths: Iterable[Path], *keys: str) -> Setting:
    """Return the value under these keys in the first of the files that has one."""
    for path in paths:
        value: Any = load(path)
        for key in keys:
            value = mapping(value).get(key)
        if value is not None:
            return Setting(value, path)
    return Setting()


def section(config: Json, name: str) -> Json:
    """Return the object of that name, after adding it if it is missing."""
    if not isinstance(found := config.setdefault(name, {}), dict):
        raise ValueError(f"{name} is not an object")
    return found


def edit(path: Path, change: Change) -> None:
    edit_all((path, change))


def edit_all(*edits: tuple[Path, Change]) -> None:
    """Make each change to its file. If one of the files cannot be changed, none is."""
    by_file: dict[Path, list[Change]] = {}
    for path, change in edits:
        by_file.setdefault(path, []).append(change)
    for write in [_prepare(path, changes) for path, changes in by_file.items()]:
        write()


def _prepare(path: Path, changes: list[Change]) -> Callable[[], None]:
    """Work out and check the new text, and return the function that writes it."""
    form, data = _format_of(path), path.read_bytes() if path.exists() else b""
    try:
        original = data.decode(encoding := json.detect_encoding(data))
        wanted = form.loads(before := original.replace("\r\n", "\n"))
        for change in changes:
            change(wanted)
    except ValueError as error:
        raise BacktrailError(f"{path} does not parse ({error}), so it was left alone.") from None
    if wanted == form.loads(before):
        return lambda: None
    with suppress(ValueError):
        after = form.updated(before, wanted)
        if _without_empties(form.loads(after)) == _without_empties(wanted):
            if after == form.NEW_FILE and not path.is_symlink():
                return lambda: path.unlink(missing_ok=True)
            text = after.replace("\n", "\r\n") if "\r\n" in original else after
            return lambda: _write(path.resolve(), text, encoding)
    raise BacktrailError(
        f"{path} is laid out so that an edit would change more than Backtrail's own entry, "
        "so it was left alone."
    )


def _write(path: Path, text: str, encoding: str) -> None:
    mode = path.stat().st_mode & 0o777 if path.exists() else 0o600
    write_file(path, text, mode, encoding)
    path.chmod(mode)  # Our umask has narrowed it.


def _without_empties(value: Any) -> Any:
    """An object or a list that held only our entry may go with it."""
    if not isinstance(value, dict):
        return value
    members = ((key, _without_empties(member)) for key, member in value.items())
    return {key: member for key, member in members if member not in ({}, [])}


def _format_of(path: Path) -> _Format:
    return toml_tables if path.suffix == ".toml" else jsonc
