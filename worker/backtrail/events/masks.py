"""Hides the private words and the secrets that a session has seen, wherever it repeats them.

A mask keeps no text. It keeps a salted fingerprint of 32 bits, which is enough to recognise a word
and too little to work out a long one.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from backtrail.base.words import CJK_RUN, COMMON_WORDS, WORD, pairs
from backtrail.privacy.spans import private_spans, without_private

PRIVATE = "[private]"
LONGEST_LITERAL = 300

_PIECE = re.compile(WORD.pattern.replace(r"\W", r"\W_"))
_COMPOUND = re.compile(rf"{_PIECE.pattern}(?:[-_.@+/:!#$%&*]{{1,3}}{_PIECE.pattern})*")


@dataclass
class Masks:
    salt: str
    words: set[str] = field(default_factory=set)  # These are hidden only as whole words.
    # These are hidden inside other words too, as in `-pTr0ub4dor`. Each has what replaces it.
    literals: dict[str, str] = field(default_factory=dict)
    shapes: set[str] = field(default_factory=set)  # They show where a literal could stand.

    def __len__(self) -> int:
        return len(self.words) + len(self.literals)

    def add_words(self, words: Iterable[str]) -> None:
        for word in words:
            self.words.add(self._fingerprint(word))
            if len(word) > 5 and not word.isalpha():
                self.add_literal(word, PRIVATE)

    def add_literal(self, text: str, replacement: str) -> None:
        text = text[:LONGEST_LITERAL]
        self.literals.setdefault(self._fingerprint(text), replacement)
        self.shapes.add(_shape_of(text))

    def update(self, other: Masks) -> None:
        self.words |= other.words
        self.literals |= other.literals
        self.shapes |= other.shapes

    def apply(self, text: str) -> str:
        if self.literals:
            text = self._mask_literals(text)
        if self.words:
            text = CJK_RUN.sub(self._mask_cjk, _COMPOUND.sub(self._mask_compound, text))
        return text

    def _fingerprint(self, text: str) -> str:
        data = (self.salt + text.casefold()).encode(errors="replace")
        return hashlib.blake2s(data, digest_size=4).hexdigest()

    def _mask_literals(self, text: str) -> str:
        kept, position = [], 0
        for start, end, replacement in sorted(self._literals_in(text)):
            if start >= position:
                kept += [text[position:start], replacement]
            position = max(position, end)
        return "".join(kept) + text[position:]

    def _literals_in(self, text: str) -> Iterator[tuple[int, int, str]]:
        whole_shape = _shape_of(text)
        for shape in self.shapes:
            start = -1
            while (start := whole_shape.find(shape, start + 1)) >= 0:
                end = start + len(shape)
                if replacement := self.literals.get(self._fingerprint(text[start:end])):
                    yield start, end, replacement

    def _mask_compound(self, match: re.Match[str]) -> str:
        if self._fingerprint(match[0]) in self.words:
            return PRIVATE
        return match[0] if match[0].isalnum() else _PIECE.sub(self._mask_compound, match[0])

    def _mask_cjk(self, match: re.Match[str]) -> str:
        characters = list(match[0])
        for start, pair in enumerate(pairs(match[0])):
            if self._fingerprint(pair) in self.words:
                characters[start : start + 2] = "\0\0"
        return re.sub("\0+", PRIVATE, "".join(characters))


def private_words(texts: Iterable[str], is_typed: bool) -> set[str]:
    """Return the distinctive words of the private spans in these texts."""
    found: set[str] = set()
    for text in texts:
        hidden = []
        for span in private_spans(text):
            content = text[span.start : span.end]
            # In a file or an output, a tag that is never closed is mostly a mention of the tag.
            hidden.append(content if span.closed or is_typed else content.partition("\n")[0])
        if hidden:
            # What the user also said in the open is no secret.
            public = set(_distinctive(without_private(text))) if is_typed else set()
            found |= set(_distinctive("\n".join(hidden))) - public
    return found


def _distinctive(text: str) -> Iterator[str]:
    for run in CJK_RUN.findall(text):
        yield from pairs(run)
    for compound in _COMPOUND.findall(text):
        for word in (compound, *_PIECE.findall(compound)):
            shortest = 4 if word.isalpha() and word.islower() else 3
            if len(word) >= shortest and word.casefold() not in COMMON_WORDS:
                yield word.casefold()


def _shape_of(text: str) -> str:
    """Write each ASCII letter or digit as `a`, and every other character as a dot."""
    return text.encode("ascii", "replace").translate(_SHAPES).decode()


_SHAPES = bytes(ord("a" if bytes([byte]).isalnum() else ".") for byte in range(256))
