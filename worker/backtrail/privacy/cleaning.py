"""A payload's text as it may be stored."""

from __future__ import annotations

import re
from typing import Any

from backtrail.base.json_values import string
from backtrail.privacy.redact import redact

# What we or the host put into the conversation, which nobody in it wrote. Some clients escape it.
_INJECTED = re.compile(
    r"(<|&lt;)(backtrail-context|system-reminder|ide_opened_file|ide_selection|task-notification)"
    r"(?:[ >]|&gt;)"
)
_BASE64 = re.compile(
    r"(?<=;base64,)[A-Za-z0-9+/=]{16,}"
    r"|(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{60}(?:[A-Za-z0-9+/]{60,}"
    r"|[A-Za-z0-9+/]{0,20}(?:\n[-+ ]?[A-Za-z0-9+/]{60,80}(?=[=\n]|\Z))+"
    r"(?:\n[-+ ]?[A-Za-z0-9+/]+(?=[=\n]|\Z))?)=*"
)
# The pattern is slow, and this table shows in a tenth of the time that a text has no such run.
_BASE64_AS_A = bytes(ord("a") if bytes([c]).isalnum() or c in b"+/" else 0 for c in range(256))


def clean(value: Any) -> str:
    """A payload's text, redacted, without injected context or base64."""
    text = _without_injected(redact(string(value)))
    if b"a" * 60 in text.encode("ascii", "replace").translate(_BASE64_AS_A) or ";base64," in text:
        text = _BASE64.sub(_drop_base64, text)
    return text.strip("\n")


def _without_injected(text: str) -> str:
    kept, position, unclosed = [], 0, set()
    for opening in _INJECTED.finditer(text):
        closing = f"</{opening[2]}>" if opening[1] == "<" else f"&lt;/{opening[2]}&gt;"
        if opening.start() < position or closing in unclosed:
            continue
        end = text.find(closing, opening.end())
        if end < 0:
            unclosed.add(closing)
        else:
            kept.append(text[position : opening.start()])
            position = end + len(closing)
    return "".join(kept) + text[position:]


def _drop_base64(match: re.Match[str]) -> str:
    """Hashes and rulers use one letter case, and paths few capitals; encoded data mixes both."""
    sample = match[0][:1000]
    capitals, small = (sum(map(test, sample)) for test in (str.isupper, str.islower))
    return "[base64]" if small and capitals > small / 3 else match[0]
