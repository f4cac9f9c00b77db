"""Whether a person's own words say what an agent or a model claims that they say."""

import re
from difflib import SequenceMatcher

from backtrail.search.keywords import terms_of

ENOUGH = 0.7

_NEGATION = re.compile(r"\b(?:not|never|no|avoid|stop)\b|n't\b")
_NO_NEGATION = re.compile(r"\b(?:don't|do not|never) forget\b|^no,")
_REQUEST = re.compile(r"\b(?:remember|pin|note|save)\b")
_EXACT = re.compile(r"[^\s`'\"(]*(?:\d|\w[./:@|]+\w|--\w)[^\s`'\")]*")


def says_the_same(prompt: str, claim: str) -> bool:
    """Each sentence of the claim must follow one of the prompt's that is no question."""
    stated = [s for s in _sentences(prompt) if not s.endswith("?") or _REQUEST.search(s)]
    claimed = _sentences(claim)
    return bool(claimed) and all(any(_follows(one, said) for said in stated) for one in claimed)


def shares_a_subject(first: str, second: str) -> bool:
    return not set(stems(first.casefold())).isdisjoint(stems(second.casefold()))


def _follows(claim: str, said: str) -> bool:
    """Most of its words in the same order, every number and address, and the same polarity."""
    claim, said = _NO_NEGATION.sub("", claim), _NO_NEGATION.sub("", said)
    if not _exact(claim) <= _exact(said):
        return False
    wanted = stems(claim)
    in_order = sum(
        block.size for block in SequenceMatcher(None, wanted, stems(said)).get_matching_blocks()
    )
    is_negated_alike = bool(_NEGATION.search(claim)) == bool(_NEGATION.search(said))
    return in_order >= ENOUGH * len(wanted) > 0 and is_negated_alike


def _sentences(text: str) -> list[str]:
    return list(filter(None, map(str.strip, re.split(r"(?<=[.!?])\s+|\n", text[:4000].casefold()))))


def stems(text: str) -> list[str]:
    terms = terms_of(_NEGATION.sub(" ", text))
    return [term.spellings[0].strip('"').rstrip("s")[:5] for term in terms if term.role == "word"]


def _exact(text: str) -> set[str]:
    return {token.rstrip(".,;:!?") for token in _EXACT.findall(text[:1000])}
