"""Labels name a place in a transcript by its words, or by its row and span."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.replay.corpus import Row, Session


class Labels:
    def __init__(self, folders: list[Path], sessions: list[Session]) -> None:
        self._folders, self._sessions = folders, {session.id: session for session in sessions}

    def lines(self, name: str) -> list[Row]:
        paths = (folder / f"{name}.jsonl" for folder in self._folders)
        return [json.loads(line) for path in paths if path.exists() for line in path.open()]

    def was_played(self, place: Row) -> bool:
        return place["session"] in self._sessions

    def words_at(self, place: Row) -> str:
        if "needle" in place:
            return collapsed(place["needle"])
        rows = self._sessions[place["session"]].rows
        row = next(row for row in rows if row.get("uuid") == place["uuid"])
        return collapsed(" ".join(_strings(row["message"]["content"])))[
            slice(*place["span"])
        ].strip()


def holds(text: str, words: str) -> bool:
    """A transcript writes the user's answers as "question"="answer", and a record need not."""
    return all(part.strip('".') in text for part in re.split(r'"="|", "', words))


def collapsed(text: str) -> str:
    return " ".join(text.split())


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
