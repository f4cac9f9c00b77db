"""From whatever somebody typed to FTS5 terms. No input is a syntax error."""

import re
from dataclasses import dataclass
from pathlib import Path

from backtrail.store.terms import CJK_RUN, WORD, identifier_parts, pairs

MOST_TERMS = 64

_STOP_WORDS = frozenset(Path(__file__).with_name("stop_words.txt").read_text().split())


@dataclass(frozen=True)
class Term:
    """One thing asked for, and the FTS5 expression that finds it."""

    word: str
    match: str


def terms_of(query: str) -> list[Term]:
    phrases = [phrase for phrase in re.findall(r'"([^"]+)"', query) if len(phrase.split()) > 1]
    words = [word for word in WORD.findall(query) if word.strip("_")]
    runs = CJK_RUN.findall(query)
    telling = [word for word in words if word.lower() not in _STOP_WORDS]
    terms = [Term(phrase, _quoted(phrase)) for phrase in phrases]
    terms += map(_word, telling or ([] if runs else words))
    terms += [Term(run, _any_of(pairs(run) or [run])) for run in runs]
    return list({term.match.lower(): term for term in terms}.values())[:MOST_TERMS]


def any_term(terms: list[Term]) -> str:
    return " OR ".join(term.match for term in terms)


def _word(word: str) -> Term:
    parts = identifier_parts(word)
    spellings = ["".join(parts), " ".join(parts)] if len(parts) > 1 else [word]
    return Term(word, _any_of(spellings))


def _any_of(phrases: list[str]) -> str:
    return f"({' OR '.join(map(_quoted, phrases[:MOST_TERMS]))})"


def _quoted(phrase: str) -> str:
    return f'"{phrase}"'
