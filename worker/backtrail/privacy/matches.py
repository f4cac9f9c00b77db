"""A pattern's matches in one text, found once however many names look around them."""

from __future__ import annotations

import re
from bisect import bisect_left
from functools import cached_property


class Matches:
    """Searching afresh around each name would read a text that is dense with names many times."""

    def __init__(self, pattern: re.Pattern[str], text: str) -> None:
        self._pattern, self._text = pattern, text

    def starting_in(self, start: int, end: int) -> list[re.Match[str]]:
        return self._all[bisect_left(self._starts, start) : bisect_left(self._starts, end)]

    @cached_property
    def _all(self) -> list[re.Match[str]]:
        return list(self._pattern.finditer(self._text))

    @cached_property
    def _starts(self) -> list[int]:
        return [match.start() for match in self._all]
