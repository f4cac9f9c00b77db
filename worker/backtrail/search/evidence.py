"""Whether the results answer the query, so that an agent can say "not in memory"."""

from dataclasses import dataclass, field
from typing import Literal

from backtrail.base.words import COMMON_WORDS
from backtrail.search.candidates import Word
from backtrail.search.keywords import words_in

# Shares of the query's words, by their rarity, that one record holds.
MOST_OF_IT, LITTLE_OF_IT = 0.45, 0.2
NEAR_IN_MEANING = 0.36
JUDGED = 10


@dataclass(frozen=True)
class Evidence:
    verdict: Literal["found", "partial", "none"]
    missing: list[str] = field(default_factory=list)  # the query's words that no result has


@dataclass(frozen=True)
class Strength:
    """How well one record matches, in terms that do not depend on the others."""

    words: int
    share: float
    similarity: float | None


def strength(record_id: int, words: list[Word], similarity: float | None = None) -> Strength:
    asked = [word for word in words if word.term.role != "joined"]
    held = [word for word in asked if record_id in word.prominence]
    share = sum(word.rarity for word in held) / (sum(word.rarity for word in asked) or 1)
    return Strength(words_in([word.term for word in held]), share, similarity)


def judge(ids: list[int], words: list[Word], similarity: float = 0) -> Evidence:
    """`ids` are the results, best first, and `similarity` that of the nearest."""
    words, first = [word for word in words if word.term.role != "joined"], ids[:JUDGED]
    covered = {word.term.word for word in words if any(i in word.prominence for i in first)}
    asked = dict.fromkeys(word.term.word for word in words)
    missing = [word for word in asked if word not in covered]
    # "What really happened" is how people ask, and not what they ask for.
    telling = [word for word in missing if word.lower() not in COMMON_WORDS]
    share = max((strength(record_id, words).share for record_id in first), default=0)
    if share >= MOST_OF_IT and not telling:
        return Evidence("found")
    is_near = share >= LITTLE_OF_IT or similarity >= NEAR_IN_MEANING
    return Evidence("partial" if is_near else "none", telling or missing)
