"""Chooses the few sentences of a record that best answer a query."""

import functools
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from backtrail.base.text import head
from backtrail.model import Record
from backtrail.search.candidates import Candidates
from backtrail.search.keywords import Term
from backtrail.search.passages import passages_of
from backtrail.store import stems
from backtrail.store.terms import as_written

# A stretch of text that holds all of the query's words is worth 1. It gains these for being near in
# meaning, for giving a reason, for coming early, and for having the words in its first sentence.
MEANING, REASON, EARLY, OPENING = 0.5, 0.25, 0.25, 0.3
SHORT_CODE = 200

# This matches a sentence, or a piece of one that is too long.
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
_ENGLISH_ENDING = re.compile(r"(?<=[a-z]{4})(?:ations?|y?ing|i?ed|ies|es|ly|[sey])$")
_LIST_ITEM = re.compile(r"\s*(?:[-*•|]|\d+[.)])\s")
# A heading, a line in bold or a colon announces what comes next.
_LEAD_IN = re.compile(r"^#+ |^\*\*[^*]+\*\*$|[:\uff1a]\**$")


class Excerpt(NamedTuple):
    start: int  # This is a position in the record's `content`.
    text: str  # It is on one line, with an ellipsis at each end where the record has more.


class _Sentence(NamedTuple):
    start: int
    text: str
    begins_a_thought: bool  # It opens a paragraph, and is not what the one before led up to.


@dataclass(frozen=True)
class Clues:
    """What a search has learned of its query, by which it finds the place in each result."""

    rarities: dict[Term, float]
    similarities: dict[int, list[float]]  # Each record has one for each of its passages.

    @classmethod
    def of(cls, found: Candidates) -> "Clues":
        similarities = found.similarities if found.understanding > 0.5 else {}
        return cls({word.term: word.rarity for word in found.words}, similarities)

    def excerpt(self, record: Record, length: int, longest: int | None = None) -> Excerpt:
        """Return the best stretch of about `length` characters.

        It goes on, up to `longest`, to finish its paragraph with the list or reason that follows.
        """
        longest = longest or length
        language = stems.latin_language(record.content)
        asked = re.compile(_pattern(tuple(self.rarities), language))
        if not (sentences := list(_sentences(record, asked))):
            return Excerpt(0, head(" ".join(record.content.split()), length))
        texts = [sentence.text for sentence in sentences]
        ends = _stretch_ends(texts, length)
        first = 0
        if ends[0] < len(texts):
            worths = self._worths(record, sentences, ends, language)
            first = worths.index(max(worths))

        after = range(ends[first] + 1, len(texts))
        end = next((n for n in after if sentences[n].begins_a_thought), len(texts))
        text = _joined(texts[first:end])
        text = ("…" if first else "") + text + (" …" if end < len(texts) else "")
        return Excerpt(sentences[first].start if first else 0, head(text, longest))

    def _worths(
        self, record: Record, sentences: list[_Sentence], ends: list[int], language: str | None
    ) -> list[float]:
        """Score the stretch that begins at each sentence."""
        lowered = [sentence.text.lower() for sentence in sentences]
        has_reason = _any_in_stretch([bool(_REASON.search(text)) for text in lowered], ends)
        worths = [REASON * has_reason[n] - EARLY * n / len(ends) for n in range(len(ends))]

        total = sum(self.rarities.values()) or 1
        for term, rarity in self.rarities.items():
            pattern = re.compile(_pattern((term,), language))
            holds = [bool(pattern.search(text)) for text in lowered]
            if not any(holds):
                continue
            for n, is_held in enumerate(_any_in_stretch(holds, ends)):
                worths[n] += rarity / total * (is_held + OPENING * holds[n])

        passages = [passage.start for passage in passages_of(record)]
        meanings = self.similarities.get(record.id, [])
        if len(meanings) == len(passages):
            nearest = max(0.1, *meanings)
            for n, sentence in enumerate(sentences):
                passage = bisect_right(passages, sentence.start) - 1
                worths[n] += MEANING * meanings[passage] / nearest
        return worths


def pattern_of(terms: list[Term], record: Record) -> str:
    """Return a regular expression, in lower case, that finds the terms in that record.

    It is looser than the index, which is right for choosing what to show.
    """
    return _pattern(tuple(terms), stems.latin_language(record.content))


@functools.lru_cache(256)  # Each result of a search asks for the same ones.
def _pattern(terms: tuple[Term, ...], language: str | None) -> str:
    roots = []
    for term in terms:
        for spelling in term.spellings:
            word = as_written(spelling).strip('" *').lower()
            roots.append(_ENGLISH_ENDING.sub("", word))
            if term.stems and (stem := stems.stem(word, language)):
                roots.append(stem)
    pattern = "|".join(re.escape(root) for root in dict.fromkeys(roots))
    pattern = pattern.replace(r"\ ", r"[\W_]*").replace("ss", "(?:ss|ß)")
    return pattern.replace(stems.fold("ё"), f"[ё{stems.fold('ё')}]") or "(?!)"


def _stretch_ends(texts: list[str], length: int) -> list[int]:
    """Return, for each sentence, the first one that no longer fits in a stretch begun there."""
    offsets = [0, *accumulate(len(text) + 1 for text in texts)]
    return [max(bisect_right(offsets, offsets[n] + length) - 1, n + 1) for n in range(len(texts))]


def _any_in_stretch(marks: list[bool], ends: list[int]) -> list[bool]:
    """Return, for the stretch that begins at each sentence, whether a sentence in it is marked."""
    counts = [0, *accumulate(marks)]
    return [counts[end] > counts[first] for first, end in enumerate(ends)]


def _sentences(record: Record, asked: re.Pattern[str]) -> Iterator[_Sentence]:
    """Split a record. A reply loses courtesies and long code that have no word of the query."""
    content, is_reply = record.content, record.kind == "reply"
    blocks = (block for block in _FENCED.finditer(content) if len(block[0]) > SHORT_CODE)
    code_edges = [edge for block in blocks for edge in block.span()]
    has_skipped_code, previous = False, None
    for sentence in _SENTENCE.finditer(content):
        begins_a_thought = _begins_a_thought(sentence, previous)
        previous = sentence
        text = " ".join(sentence[0].split())
        is_code = bisect_right(code_edges, sentence.start()) % 2 == 1
        if is_reply and (is_code or _COURTESY.fullmatch(text)) and not asked.search(text.lower()):
            has_skipped_code |= is_code
            continue
        if is_reply and not is_code:
            text = _BOLD_OR_HEADING.sub(r"\1", text)
        yield _Sentence(sentence.start(), "…" * has_skipped_code + text, begins_a_thought)
        has_skipped_code = False


def _begins_a_thought(sentence: re.Match[str], previous: re.Match[str] | None) -> bool:
    if previous is None:
        return True
    content = sentence.string
    opens_a_paragraph = content.count("\n", previous.end(), sentence.start()) > 1
    return opens_a_paragraph and not (
        _LEAD_IN.search(previous[0].strip())
        or _LIST_ITEM.match(content, sentence.start())
        or _REASON.search(sentence[0])
    )


def _joined(texts: list[str]) -> str:
    """Put sentences on one line, with a semicolon where two lines would run into one another."""
    ended = []
    for text, following in pairwise(texts):
        runs_on = re.search(r"[\w`)]$", text) and not following.startswith(tuple("-*|…"))
        ended.append(f"{text};" if runs_on else text)
    return " ".join([*ended, texts[-1]])
