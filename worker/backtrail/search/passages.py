"""A record in pieces, each short enough to be about one thing and to be embedded whole."""

import math
import re
from typing import NamedTuple

from backtrail.model import Record

# A stored vector is matched with its passage by position. Raise it with any change to the cutting.
VERSION = 1
LENGTH = 600
# A text that would have more passages than this gets longer ones instead.
MOST = 200

_BREAKS = [
    re.compile(pattern) for pattern in (r"\n\s*\n", r"\n", r"[.!?]\s|[。\uff01\uff1f]", r"\s")
]


class Passage(NamedTuple):
    start: int  # in the record's `content`
    text: str


def passages_of(record: Record) -> list[Passage]:
    """Cut a record's content into passages. There is always at least one."""
    return cut(record.content)


def cut(text: str) -> list[Passage]:
    found, start = [], 0
    length = max(LENGTH, 2 * len(text) // MOST)
    while (left := len(text) - start) > length:
        even = left // math.ceil(left / length)
        end = _break_near(text, start + even, even // 3)
        found.append(Passage(start, text[start:end]))
        start = end
    return [*found, Passage(start, text[start:])]


def _break_near(text: str, place: int, reach: int) -> int:
    for pattern in _BREAKS:
        if ends := [found.end() for found in pattern.finditer(text, place - reach, place + reach)]:
            return min(ends, key=lambda end: abs(end - place))
    return place
