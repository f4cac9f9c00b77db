"""Whether the results answer the query, so that an agent can say "not in memory"."""

import math
from dataclasses import dataclass, field
from typing import Literal

from backtrail.base.words import COMMON_WORDS
from backtrail.search.candidates import Word
from backtrail.search.keywords import count_words

JUDGED, FIRST = 10, 5
# A record's support is its share of the query's words plus its similarity: about 2 at best.
# In a large project something always matches by chance, so more is asked: the second figure.
NONE_BELOW, FOUND_FROM = (0.45, 0.8), (1.15, 1.55)
SMALL, LARGE = 100, 10_000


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

    @property
    def support(self) -> float:
        guessed = math.sqrt(self.share)
        is_whole = self.share > 0.99  # an exact name or error means little to an embedder
        return self.share + (guessed if self.similarity is None or is_whole else self.similarity)


def strength(record_id: int, words: list[Word], similarity: float | None = None) -> Strength:
    asked = [word for word in words if word.term.role != "joined"]
    held = [word for word in asked if record_id in word.prominence]
    return Strength(count_words([word.term for word in held]), _share(held, asked), similarity)


def judge(ids: list[int], words: list[Word], similarities: dict[int, float], size: int) -> Evidence:
    """Judge whether the results `ids`, best first, answer the query.

    `size` is the project's number of records.
    """
    words, first = [word for word in words if word.term.role != "joined"], ids[:FIRST]
    covered = {w.term.word for w in words if any(i in w.prominence for i in ids[:JUDGED])}
    missing = [word for word in dict.fromkeys(w.term.word for w in words) if word not in covered]
    # "What really happened" is how people ask, and not what they ask for.
    telling = [word for word in missing if word.lower() not in COMMON_WORDS]
    support = max((strength(i, words, similarities.get(i)).support for i in first), default=0)
    largeness = min(max(math.log(max(size, 1) / SMALL, LARGE / SMALL), 0), 1)
    # Where much has been said, a word that never was is a subject that never came up.
    unsaid = [w for w in words if not w.was_said and not any(i in w.prominence for i in first)]
    if support - largeness * _share(unsaid, words) < _between(NONE_BELOW, largeness):
        return Evidence("none", telling or missing)
    if support >= _between(FOUND_FROM, largeness) and not telling:
        return Evidence("found")
    return Evidence("partial", telling or missing)


def _share(some: list[Word], words: list[Word]) -> float:
    return sum(word.rarity for word in some) / (sum(word.rarity for word in words) or 1)


def _between(ends: tuple[float, float], part: float) -> float:
    return ends[0] + (ends[1] - ends[0]) * part
