"""Turns whatever somebody typed into FTS5 phrases. No input is a syntax error."""

import functools
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from backtrail.base.words import STOP_WORDS, pairs
from backtrail.store import stems
from backtrail.store.terms import (
    UNSPACED_RUN,
    WORD,
    as_written,
    identifier_parts,
    normalised,
    spelled_out,
)

MOST_TERMS = 40

_HERE = Path(__file__).parent
# The stemmer knows only regular endings.
_FORMS = {
    form: forms
    for forms in map(
        str.split, (_HERE / "irregular_words.txt").read_text(encoding="utf-8").split(",")
    )
    for form in forms
}
# It takes a lone word too, or each of a long one's letters would be tried as a start.
_MAYBE_JOINED = re.compile(rf"{WORD.pattern}(?:[-./:\\]{{1,2}}{WORD.pattern})*")


@dataclass(frozen=True)
class Term:
    """One thing asked for. A record holds it if it holds any of the spellings."""

    word: str  # as it was typed
    spellings: tuple[str, ...]
    # A quotation must be there. A joined form, such as a path, adds to the words in it.
    role: Literal["word", "quotation", "joined"] = "word"
    stems: tuple[str, ...] = ()  # These find its other forms, in languages other than English.

    @property
    def match(self) -> str:
        return " OR ".join([*self.spellings, *self.stems])


def terms_of(query: str, or_any: bool = True) -> list[Term]:
    """Return what a query asks for.

    Words such as "the" are left out. With `or_any`, they stay if the query has no others.
    """
    query = normalised(query)
    quoted = [text for text in re.findall(r'["“]([^"“”]+)["”]', query) if WORD.search(text)]
    words = [word for word in WORD.findall(query) if word.strip("_")]
    runs = UNSPACED_RUN.findall(query)
    telling = [word for word in words if word.lower() not in STOP_WORDS]
    terms = [
        Term(text, _phrases(text), "quotation") for text in quoted if not UNSPACED_RUN.search(text)
    ]
    terms += [Term(name, _phrases(word)) for name, word in spelled_out(query)]
    terms += map(_word, telling or (words if or_any and not runs else []))
    terms += [Term(run, _phrases(pair)) for run in runs for pair in pairs(run) or [run]]
    joined = (text for text in _MAYBE_JOINED.findall(query) if not WORD.fullmatch(text))
    terms += [Term(text, _phrases(text), "joined") for text in joined]
    unique: dict[str, Term] = {}
    for term in terms:
        unique.setdefault(term.match.lower(), term)
    return [replace(one, word=as_written(one.word)) for one in list(unique.values())[:MOST_TERMS]]


def count_words(terms: list[Term]) -> int:
    """Count the words. In unspaced text, about two pairs of characters make one."""
    pairs = sum(bool(UNSPACED_RUN.match(term.word)) for term in terms)
    return len(terms) - pairs // 2


def is_sentence(query: str) -> bool:
    words = query.lower().split()
    return len(words) > 2 and not STOP_WORDS.isdisjoint(words)


def whole_phrase(query: str) -> str | None:
    """Return all of the query as one phrase, if it is long enough to be a pasted error."""
    words = WORD.findall(normalised(query))
    return _phrases(" ".join(words))[0] if 3 <= len(words) <= MOST_TERMS else None


def as_prefix(term: Term) -> Term | None:
    """Return a term for the words that start so, such as a hash. Short words give None."""
    is_long = term.role == "word" and len(term.word) >= 4 and term.word.isascii()
    return Term(term.word, (f'"{term.word}" *',)) if is_long and term.word.isalnum() else None


def any_term(terms: list[Term]) -> str:
    """Return a match for every quotation or, if there is none, for any of the terms."""
    quotations = [term.match for term in terms if term.role == "quotation"]
    return " AND ".join(quotations) or " OR ".join(term.match for term in terms)


@functools.lru_cache(4096)
def _word(word: str) -> Term:
    parts = identifier_parts(word)
    if len(parts) > 1:
        return Term(word, _phrases("".join(parts), " ".join(parts)))
    spellings = _FORMS.get(word.lower(), [word])
    if stems.fold(word) != word.lower():
        spellings = [word, stems.fold(word)]
    asked = map(normalised, stems.asked_stems(as_written(word)))
    return Term(word, _phrases(*spellings), stems=_phrases(*asked))


def _phrases(*texts: str) -> tuple[str, ...]:
    return tuple(f'"{text}"' for text in texts)
