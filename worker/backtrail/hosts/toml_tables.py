"""Adds and removes tables such as `[servers.ours]` in TOML, and leaves every other line as it is.

tomlkit's own edits can put a new header above lines that belong to no table, or take the comments
of the next table along with the one that is removed.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from backtrail.base.json_values import Json, mapping

NEW_FILE = ""


def loads(text: str) -> Json:
    try:
        return tomlkit.parse(text).unwrap()
    except TOMLKitError as error:
        raise ValueError(error) from None


def updated(text: str, wanted: Json) -> str:
    """Only the tables inside a top-level table are brought in line with `wanted`."""
    current = loads(text)
    for section in wanted:
        old, new = mapping(current.get(section)), mapping(wanted[section])
        for name in old | new:
            if old.get(name) != new.get(name):
                text = _with_table(text, section, name, new.get(name))
    return text


def _with_table(text: str, section: str, name: str, values: Json | None) -> str:
    """Return the text with that table set to `values`, or removed if they are None."""
    kept: list[str] = []
    for keys, statement in _statements(text):
        if keys == [section] and not _is_header(statement):
            # The section is an inline table, to which no header may add.
            kept.append(_with_inline_table(statement, section, name, values))
            values = None
        elif keys[:2] != [section, name]:
            kept.append(statement)
        elif _is_header(statement) and kept[-1:] == ["\n"]:
            kept.pop()
    text = "".join(kept)
    if values is None:
        return text
    gap = "\n" if text.endswith("\n") else "\n\n" if text else ""
    return text + gap + tomlkit.dumps({section: {name: values}})


def _with_inline_table(statement: str, section: str, name: str, values: Json | None) -> str:
    document: Any = tomlkit.parse(statement)
    document[section].pop(name, None)
    if values is not None:
        document[section][name] = table = tomlkit.inline_table()
        table.update(values)
    return tomlkit.dumps(document)


def _statements(text: str) -> Iterator[tuple[list[str], str]]:
    """Yield each header, assignment, comment and blank line, with the whole key that it sets."""
    table: list[str] = []
    statement = ""
    for line in re.findall(r".*\n|.+", text):
        statement += line
        with suppress(ValueError):  # the value goes on in the next line
            if not loads(statement):
                yield [], statement
            elif _is_header(statement):
                yield (table := _keys(statement)), statement
            else:
                key = re.match(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|[^=])*""", statement)
                yield table + _keys(f"[{key and key[0]}]"), statement
            statement = ""


def _keys(header: str) -> list[str]:
    keys, rest = [], loads(header)
    while rest:
        keys += list(rest)
        rest = mapping(rest[keys[-1]])
    return keys


def _is_header(statement: str) -> bool:
    return statement.lstrip().startswith("[")
