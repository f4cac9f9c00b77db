"""Finds which rules can match a text at all, by the short texts without which they cannot."""

from __future__ import annotations

import functools
from collections.abc import Iterable

_LETTERS_ONLY = bytes(code if bytes([code]).islower() else ord(" ") for code in range(256))
REMEMBERED_WORDS = 1 << 14


class Hints:
    """Searching a text for each of 200 hints is slow, but texts share most of their words."""

    def __init__(self, hints: Iterable[str]) -> None:
        longest_words = {hint: max(_words(hint), key=len, default=b"") for hint in hints}
        self._by_word = [(word.decode(), hint) for hint, word in longest_words.items() if word]
        self._signs = {hint for hint, word in longest_words.items() if not word}
        self._possible_with = functools.lru_cache(REMEMBERED_WORDS)(self._possible)

    def found_in(self, lowered: str) -> set[str]:
        possible = self._signs.union(*filter(None, map(self._possible_with, set(_words(lowered)))))
        return {hint for hint in possible if hint in lowered}

    def _possible(self, word: bytes) -> list[str]:
        letters = word.decode()
        return [hint for part, hint in self._by_word if part in letters]


def _words(lowered: str) -> list[bytes]:
    return lowered.encode().translate(_LETTERS_ONLY).split()
