"""The distinctive words of private spans: held in memory only, and masked when they come back."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from backtrail.base.words import CJK_RUN, COMMON_WORDS, WORD, pairs
from backtrail.events.call import Call
from backtrail.events.event import FileUse
from backtrail.privacy.spans import private_spans, without_private

MASK = "[private]"

_PIECE = re.compile(WORD.pattern.replace(r"\W", r"\W_"))
_COMPOUND = re.compile(rf"{_PIECE.pattern}(?:[-_.@+/:!#$%&*]{{1,3}}{_PIECE.pattern})*")


class Texts(Protocol):
    """An entry, or a record."""

    title: str
    text: str
    call: Call | None
    files: list[FileUse]


@dataclass
class PrivateWords:
    """Those of one session."""

    words: set[str] = field(default_factory=set)
    prompts: set[float] = field(default_factory=set)  # the times of those whose words are here

    def learn(self, texts: Iterable[str], typed: bool) -> None:
        for text in texts:
            hidden = []
            for span in private_spans(text):
                content = text[span.start : span.end]
                # In a file or an output, a tag that is never closed is mostly a mention of the tag.
                hidden.append(content if span.closed or typed else content.partition("\n")[0])
            if hidden:
                # What the user also said in the open is no secret.
                public = set(_distinctive(without_private(text))) if typed else set()
                self.words |= set(_distinctive("\n".join(hidden))) - public

    def mask_entry(self, entry: Texts) -> None:
        entry.title, entry.text = self.mask(entry.title), self.mask(entry.text)
        if entry.call and self.words:
            entry.call = entry.call.map_text(self.mask)
            entry.text = entry.call.text
        for use in entry.files:
            use.path = self.mask(use.path)

    def mask(self, text: str) -> str:
        if not self.words:
            return text
        text = CJK_RUN.sub(self._mask_run, _COMPOUND.sub(self._mask_compound, text))
        # One that no language has is masked inside other words too, as in `-pTr0ub4dor`.
        lowered = text.casefold()
        for word in self.words:
            if len(word) > 5 and not word.isalpha() and word in lowered:
                text = re.sub(re.escape(word), MASK, text, flags=re.I)
        return text

    def _mask_compound(self, match: re.Match[str]) -> str:
        if match[0].casefold() in self.words:
            return MASK
        return _PIECE.sub(lambda p: MASK if p[0].casefold() in self.words else p[0], match[0])

    def _mask_run(self, match: re.Match[str]) -> str:
        characters = list(match[0])
        for start, pair in enumerate(pairs(match[0])):
            if pair in self.words:
                characters[start : start + 2] = "\0\0"
        return re.sub("\0+", MASK, "".join(characters))


def _distinctive(text: str) -> Iterator[str]:
    for run in CJK_RUN.findall(text):
        yield from pairs(run)
    for compound in _COMPOUND.findall(text):
        for word in (compound, *_PIECE.findall(compound)):
            shortest = 4 if word.isalpha() and word.islower() else 3
            if len(word) >= shortest and word.casefold() not in COMMON_WORDS:
                yield word.casefold()
