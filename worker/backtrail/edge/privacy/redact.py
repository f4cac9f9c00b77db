"""The one door for text: everything stored passes `redact` first, before it is cut to size."""

from __future__ import annotations

import functools
import re

from backtrail.edge.privacy.assignments import HINTS, REDACTED, without_assigned_secrets
from backtrail.edge.privacy.spans import without_private
from backtrail.edge.privacy.tokens import PATTERNS

# Colour codes go first, since one in front of a token would hide where the token starts.
_CONTROL = re.compile(r"\x1b\[[0-9;?]{0,30}[A-Za-z]|\r(?=\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
# Ids, names and paths come again with every event.
SHORT = 100


def redact(text: str) -> str:
    """The text without private spans, secrets, or characters that cannot be stored."""
    return _redact(text) if len(text) > SHORT else _redact_short(text)


def _redact(text: str) -> str:
    text = without_private(storable(text))
    lowered = text.lower()
    for hints, pattern in PATTERNS:
        for hint in hints:
            if hint in lowered:
                text = re.sub(pattern, _hide, text, flags=re.ASCII)
                break
    if any(hint in lowered for hint in HINTS):
        text = without_assigned_secrets(text)
    return text


_redact_short = functools.lru_cache(1024)(_redact)


def storable(text: str) -> str:
    text = _CONTROL.sub("", text)
    return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)


def _hide(match: re.Match[str]) -> str:
    if "secret" not in match.re.groupindex:
        return REDACTED
    start, end = (position - match.start() for position in match.span("secret"))
    return match[0][:start] + REDACTED + match[0][end:]
