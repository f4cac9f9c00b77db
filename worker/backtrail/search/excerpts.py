"""The few sentences of a record that best answer a query."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from backtrail.model import Record
from backtrail.search.candidates import Candidates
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
    r"(?i)(?:perfect|great|excellent|good \w+|you're (?:absolutely )?right)[.!]|[-=|: ]{3,}|```\w*"
    r"|(?:let me|here's) [^:]*:|#+ (?:summary|changes(?: made)?)"
)
_BOLD_OR_HEADING = re.compile(r"(?<![\w/*])\*\*([^*/\s][^*]*)\*\*(?![\w/*])|^#+ ")
_ENDING = re.compile(r"(?<=[a-z]{4})(?:ations?|y?ing|i?ed|ies|es|ly|[sey])$")


class Excerpt(NamedTuple):
    start: int  # in the record's `content`
    text: str  # on one line, and with a little more than was asked for


@dataclass(frozen=True)
class Clues:
    """What a search has learned of its query."""

    rarities: dict[Term, float]
    similarities: dict[int, list[float]]  # by record and passage

    @classmethod
    def of(cls, found: Candidates) -> "Clues":
        similarities = found.similarities if found.understanding > 0.5 else {}
        return cls({word.term: word.rarity for word in found.words}, similarities)

    def excerpt(self, record: Record, length: int) -> Excerpt:
        sentences = list(_sentences(record, re.compile(pattern_of(list(self.rarities)))))
        texts = [sentence.text for sentence in sentences]
        reach = list(accumulate(len(text) + 1 for text in texts))
        if not texts or reach[-1] <= length:
            return Excerpt(0, _joined(texts) or " ".join(record.content.split()))
        # After the last sentence that fits, if one begins there.
        starts = enumerate([0, *reach[:-1]])
        ends = [max(bisect_right(reach, start + length), n + 1) for n, start in starts]
        worths = self._of_words(texts, ends)
        passages = [passage.start for passage in passages_of(record)]
        meanings = self.similarities.get(record.id, [])
        nearest = max([0.1, *meanings])
        reasons = _within(map(_REASON.search, texts), ends)
        for n, sentence in enumerate(sentences):
            if len(meanings) == len(passages):
                worths[n] += (
                    MEANING * meanings[bisect_right(passages, sentence.start) - 1] / nearest
                )
            worths[n] += REASON * reasons[n] - EARLY * n / len(texts)
        best = worths.index(max(worths))
        start = sentences[best].start if best else 0
        return Excerpt(start, _joined(texts[best : ends[best] + 1]))

    def _of_words(self, texts: list[str], ends: list[int]) -> list[float]:
        worths, total = [0.0] * len(texts), sum(self.rarities.values()) or 1
        lowered = [text.lower() for text in texts]
        for term, rarity in self.rarities.items():
            holds = list(map(bool, map(re.compile(pattern_of([term])).search, lowered)))
            for n, is_within in enumerate(_within(holds, ends) if any(holds) else ()):
                # It reads better if it opens with what was asked for.
                worths[n] += rarity / total * (is_within + OPENING * holds[n])
        return worths


def pattern_of(terms: list[Term]) -> str:
    """In lower case. It is looser than the index, which is right for choosing what to show."""
    spellings = (as_written(s).strip('" *').lower() for term in terms for s in term.spellings)
    stems = (re.escape(_ENDING.sub("", one)).replace(r"\ ", r"[\W_]*") for one in spellings)
    return "|".join(stems) or "(?!)"


def _within(marks: Iterable[object], ends: list[int]) -> list[bool]:
    """For the stretch from each sentence to its end, whether any sentence is marked."""
    counts = [0, *accumulate(map(bool, marks))]
    return [counts[end] > counts[first] for first, end in enumerate(ends)]


def _sentences(record: Record, asked: re.Pattern[str]) -> Iterator[Excerpt]:
    """A reply loses its courtesies and its long code, unless they have a word of the query."""
    content, is_reply, has_gap = record.content, record.kind == "reply", False
    blocks = (block for block in _FENCED.finditer(content) if len(block[0]) > SHORT_CODE)
    edges = [edge for block in blocks for edge in block.span()]
    for sentence in _SENTENCE.finditer(content):
        text = " ".join(sentence[0].split())
        is_code = bisect_right(edges, sentence.start()) % 2 == 1
        if is_reply and (is_code or _COURTESY.fullmatch(text)) and not asked.search(text.lower()):
            has_gap |= is_code
            continue
        text = _BOLD_OR_HEADING.sub(r"\1", text) if is_reply and not is_code else text
        yield Excerpt(sentence.start(), "…" * has_gap + text)
        has_gap = False


def _joined(texts: list[str]) -> str:
    """Lines must not run into one another."""
    ended = (
        f"{text};"
        if re.search(r"[\w`)]$", text) and not following.startswith(tuple("-*|…"))
        else text
        for text, following in pairwise(texts)
    )
    return " ".join([*ended, *texts[-1:]])
