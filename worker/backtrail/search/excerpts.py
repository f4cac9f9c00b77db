"""The few sentences of a record that best answer a query."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from backtrail.model import Record
from backtrail.search.candidates import Word
from backtrail.search.keywords import Term
from backtrail.search.passages import passages_of
from backtrail.store.terms import as_written

# What a stretch of text is worth, where holding all of the query's words is 1.
MEANING, REASON, EARLY, OPENING = 0.5, 0.25, 0.25, 0.3
SHORT_CODE = 200

# Or a piece of one that is too long.
_SENTENCE = re.compile(r"(?m)\S(?:.{0,250}?(?:[.!?](?=\s)|[。\uff01\uff1f]|$)|.{100,150}\s|.{150})")
_FENCED = re.compile(r"(?ms)^[ \t]*```.*?^[ \t]*```")
_REASON = re.compile(
    r"(?i)because|\bcause|\breason|instead|no longer|so that"
    r"|\bthe (?:\w+ )?(?:issue|problem|bug|fix)"
)
_COURTESY = re.compile(
    r"(?i)(?:perfect|great|excellent|done|good \w+|you're (?:absolutely )?right)[.!]"
    r"|[-=|: ]+|```\w*|\d+\."
    r"|(?:let me|here's|want me|would you like) .*[.:?]|#*[ *]*(?:summary|changes(?: made)?)[*:]*"
)
_MARKUP = re.compile(r"\*\*|^#+ |^[-*>|] | \|$|(?<![\w/:.])(?:[\w.-]*/){3,}(?=[\w.-]+/[\w.-]+)")
_ENDING = re.compile(r"(?<=[a-z]{4})(?:ations?|ing|ed|ies|es|ly|[sey])$")


class Excerpt(NamedTuple):
    start: int  # in the record's `content`
    text: str  # on one line, and with a little more than was asked for


@dataclass(frozen=True)
class Clues:
    """What a search has learned of its query."""

    rarities: dict[Term, float]
    similarities: dict[int, list[float]]  # by record and passage

    @classmethod
    def of(cls, words: list[Word], similarities: dict[int, list[float]]) -> "Clues":
        return cls({word.term: word.rarity for word in words}, similarities)

    def excerpt(self, record: Record, length: int) -> Excerpt:
        content = record.content
        sentences = list(_sentences(content, re.compile(pattern_of(list(self.rarities)))))
        texts = [sentence.text for sentence in sentences]
        if sum(map(len, texts)) + len(texts) <= length:
            return Excerpt(0, _joined(texts) or " ".join(content.split()))
        ends = [_end(texts, first, length) for first in range(len(texts))]
        worths = self._of_words(texts, ends)
        passages = [passage.start for passage in passages_of(record)]
        meanings = self.similarities.get(record.id, [])
        nearest = max([0.1, *meanings])
        reasons = [bool(_REASON.search(text)) for text in texts]
        for n, (sentence, end) in enumerate(zip(sentences, ends, strict=True)):
            if len(meanings) == len(passages):
                worths[n] += (
                    MEANING * meanings[bisect_right(passages, sentence.start) - 1] / nearest
                )
            worths[n] += REASON * any(reasons[n:end]) - EARLY * n / len(texts)
        best = worths.index(max(worths))
        start = sentences[best].start if best else 0
        return Excerpt(start, _joined(texts[best : ends[best] + 1]))

    def _of_words(self, texts: list[str], ends: list[int]) -> list[float]:
        worths, total = [0.0] * len(texts), sum(self.rarities.values()) or 1
        lowered = [text.lower() for text in texts]
        for term, rarity in self.rarities.items():
            holds = list(map(bool, map(re.compile(pattern_of([term])).search, lowered)))
            for n, end in enumerate(ends if any(holds) else ()):
                # It reads better if it opens with what was asked for.
                worths[n] += rarity / total * (any(holds[n:end]) + OPENING * holds[n])
        return worths


def pattern_of(terms: list[Term]) -> str:
    """In lower case. It is looser than the index, which is right for choosing what to show."""
    spellings = (as_written(s).strip('" *').lower() for term in terms for s in term.spellings)
    stems = (re.escape(_ENDING.sub("", one)).replace(r"\ ", r"[\W_]*") for one in spellings)
    return "|".join(stems) or "(?!)"


def _end(texts: list[str], first: int, length: int) -> int:
    """After the last sentence of which most would fit."""
    end, used = first + 1, len(texts[first])
    while end < len(texts) and used + len(texts[end]) * 0.7 < length:
        end, used = end + 1, used + len(texts[end]) + 1
    return end


def _sentences(content: str, asked: re.Pattern[str]) -> Iterator[Excerpt]:
    """Without courtesies, and of a long block of code only the lines that were asked for."""
    blocks = (block for block in _FENCED.finditer(content) if len(block[0]) > SHORT_CODE)
    edges = [edge for block in blocks for edge in block.span()]
    for sentence in _SENTENCE.finditer(content):
        text = " ".join(sentence[0].split())
        is_code = bisect_right(edges, sentence.start()) % 2
        if not _COURTESY.fullmatch(text) and (not is_code or asked.search(text.lower())):
            yield Excerpt(sentence.start(), _MARKUP.sub("", text))


def _joined(texts: list[str]) -> str:
    """Items of a list must not run into one another."""
    ended = [f"{text};" if text[-1:].isalnum() or text[-1:] in "`)" else text for text in texts]
    return " ".join([*ended[:-1], *texts[-1:]])
