"""Reads on in a transcript that is still being written."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from backtrail.base.errors import BadInput
from backtrail.base.json_values import Json, string
from backtrail.base.uids import stable_uid
from backtrail.hosts.history import History, Moment, moments, rows_in


@dataclass(frozen=True)
class Tail:
    """A reader needs a turn from its start, so the last one is read again while it grows."""

    moments: list[Moment]
    fresh: list[Moment]  # those that the last reading did not give
    cursor: Json


def read_on(history: History, path: Path, cursor: Json) -> Tail:
    size = path.stat().st_size
    if size < cursor.get("size", 0):  # it was written anew
        cursor = {}
    start, bookmark = cursor.get("start", 0), cursor.get("bookmark", {})
    reader, found, in_last_turn = history.reader(bookmark), list[Moment](), 0
    for position, row in _rows(path, start, size):
        if (place := reader.bookmark(row)) is not None:
            start, bookmark, in_last_turn = position, place, len(found)
        found += reader.read(row)
    seen = list(map(_mark, found[in_last_turn:]))
    before = set(cursor.get("seen", ()))
    fresh = [moment for moment in found if _mark(moment) not in before]
    moved = {"start": start, "size": size, "bookmark": bookmark, "seen": seen}
    return Tail([*found, *reader.finish()], fresh, moved)


def read_before(history: History, path: Path, cursor: Json) -> Iterator[Moment]:
    """What `read_on` will not give again."""
    return moments(history.reader({}), (row for _, row in _rows(path, 0, cursor.get("start", 0))))


def _rows(path: Path, start: int, end: int) -> Iterator[tuple[int, Json]]:
    """Each with the place of its line. One that is damaged, or not yet whole, is passed over."""
    with path.open("rb") as file:
        file.seek(start)
        while (position := file.tell()) < end and (line := file.readline()):
            with suppress(BadInput):
                for row in rows_in(line.decode(errors="replace")):
                    yield position, row


def _mark(moment: Moment) -> str:
    return stable_uid(moment.id, moment.name, string(moment.payload.get("tool_use_id")))[:10]
