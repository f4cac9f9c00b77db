"""Whether a prompt names its subject, or only greets, agrees or asks for a chore."""

import re

from backtrail.search.keywords import count_words, terms_of

_SMALL_TALK = re.compile(
    r"hi|hey|hello|good|morning|afternoon|evening|thanks?|please|ok|okay|yes|yeah|sure|fine|great"
    r"|go|ahead|continue|carry|keep|going|proceed|resume|lets?|get|start|started|work|back|left"
    r"|claude|today|ready|help|now|next|pick|stopped|last|time"
    r"|commit|push|changes?|everything|looks?|lgtm|nice|cool|perfect|yep|option|implement|sounds|\d",
    re.I,
)


def telling_words(prompt: str) -> int:
    terms = [term for term in terms_of(prompt[:500], or_any=False) if term.role != "joined"]
    return count_words([term for term in terms if not _SMALL_TALK.fullmatch(term.word)])


def is_real(prompt: str) -> bool:
    return telling_words(prompt) >= 2
