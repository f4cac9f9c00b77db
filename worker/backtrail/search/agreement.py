"""Whether a person's own words say what an agent or a model claims that they say."""

import re

from backtrail.search.keywords import terms_of

ENOUGH = 0.7

_NEGATION = re.compile(r"(?i)\b(?:not|never|no|avoid|stop|without)\b|n't\b")


def says_the_same(prompt: str, claim: str) -> bool:
    """Most of the claim's words, every name, number and address in it, and the same polarity."""
    lowered = prompt.casefold()
    exact = re.findall(r"[^\s`'\"(]*(?:\d|\w[./:@|]+\w|--\w)[^\s`'\")]*", claim.casefold())
    if not all(token.rstrip(".,;:!") in lowered for token in exact):
        return False
    words = [term.word.casefold() for term in terms_of(claim) if term.role == "word"]
    stems = [word[: max(4, len(word) - 3)] for word in words if not _NEGATION.match(word)]
    if not stems or sum(stem in lowered for stem in stems) < ENOUGH * len(stems):
        return False
    parts = re.split(r"(?<=[.!?])\s+|\n", lowered)
    closest = max(parts, key=lambda part: sum(stem in part for stem in stems))
    closest = re.sub(r"\b(?:don't|do not|never) forget\b|^no,", "", closest)
    return bool(_NEGATION.search(closest)) == bool(_NEGATION.search(claim))
