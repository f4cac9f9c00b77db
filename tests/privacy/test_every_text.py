"""Every text field of a record is redacted, exported and forgotten, also one added later."""

import dataclasses
import typing

import pytest
from pydantic import BaseModel

from backtrail.events.event import FileUse
from backtrail.model import Record
from backtrail.store import records
from tests.support.sandbox import files_holding

SECRET = "ghp_" + "Zq7Xw2Lp9Rt4" * 3
# These hold ids, hashes or words of our own. A new field belongs here only if that is so.
NO_TEXT = {
    *("kind", "type", "origin", "uid", "topic", "project", "session", "fingerprint", "signature"),
}
# A client or git gives these, and they are names rather than content.
NAMES = {"agent", "subagent", "tool", "branch", "commit", "author"}


def text_fields(model, above=()):
    """Yield the path to each field that holds a text or a list of texts, at any depth."""
    for name, hint in typing.get_type_hints(model).items():
        parts = {hint, *typing.get_args(hint)}
        if (
            name in NO_TEXT
            or name in ("freshness", "call", "score")
            or name.startswith(("_", "model_"))
        ):
            continue
        if str in parts:
            yield (*above, (name, typing.get_origin(hint) is list, None))
        for inner in (one for one in parts if isinstance(one, type)):
            if issubclass(inner, BaseModel) or dataclasses.is_dataclass(inner):
                step = name, typing.get_origin(hint) is list, inner
                yield from text_fields(inner, (*above, step))


def record_with(path, text):
    value = text
    for position in reversed(range(len(path))):
        name, is_list, _ = path[position]
        fields = {name: [value] if is_list else value}
        if position:
            inner = path[position - 1][2]
            value = (
                inner(**fields)
                if inner is FileUse
                else inner.model_construct(**{"on": "file"} | fields)
            )
    return Record(**{"kind": "note", "title": "T", "text": "Some text", "at": 1.8e9} | fields)


def store(memory, path, text):
    memory.remember("This makes the project")
    with memory.parts.store.writing() as db:
        records.add(db, dataclasses.replace(record_with(path, text), project_id=1))


FIELDS = {".".join(name for name, *_ in path): path for path in text_fields(Record)}


def test_the_fields_are_found():
    assert {"facts", "files.path", "lesson.quote", "lesson.when.words", "thread.goal"} < {*FIELDS}


@pytest.mark.parametrize("name", FIELDS)
def test_it_is_redacted(memory, name):
    store(memory, FIELDS[name], f"plum-4471 {SECRET}")
    assert files_holding(memory.home.path, "plum-4471")
    assert files_holding(memory.home.path, SECRET) == []


@pytest.mark.parametrize("name", sorted(FIELDS.keys() - NAMES))
def test_it_is_exported_and_forgotten(memory, name):
    store(memory, FIELDS[name], "plum-4471")
    assert "plum-4471" in memory.exported()
    memory.forget(matching="plum-4471")
    assert files_holding(memory.home.path, "plum-4471") == []
