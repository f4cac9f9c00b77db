"""Cuts text to size. Redact first: half a secret no longer matches its pattern."""

from __future__ import annotations

import re

TITLE_LENGTH = 120

ERROR_LINE = re.compile(
    r"(?:Error|Exception)\b|\b(?:error|ERROR|fatal|FATAL|panic|panicked)(?:\[\w+\])?[: ]"
    r"|\bFAIL(?:ED)?\b|\bERR!|not found|No such file|[Pp]ermission denied|refused"
)
_LONGEST_WORD = 60


def head(text: str, limit: int) -> str:
    """Return at most `limit` characters from the start, cut between words where possible."""
    if len(text) <= limit:
        return text
    kept = text[:limit]
    space = max(kept.rfind(" "), kept.rfind("\n"))
    return kept[: space if space > max(limit - _LONGEST_WORD, limit // 2) else -1].rstrip() + "…"


def headline(text: str, limit: int = TITLE_LENGTH) -> str:
    """Return the start of the text, on one line."""
    return head(" ".join(text.lstrip()[: limit * 8].split()), limit)


def ends(text: str, limit: int) -> str:
    """Return about `limit` characters: the start, the end, and the first errors between them."""
    if len(text) <= limit:
        return text
    start = head(text, limit * 2 // 5)
    end = text[-limit * 2 // 5 :]
    if boundary := re.search(r"\n", end[: len(end) // 3]) or re.search(r"\s", end[:_LONGEST_WORD]):
        end = end[boundary.end() :]
    middle = text[len(start) : len(text) - len(end)]
    errors = [line for line in middle[:100_000].split("\n") if ERROR_LINE.search(line[:300])]
    notice = f"[{len(middle):,} characters cut]"
    return "\n".join(filter(None, [start, notice, head("\n".join(errors), limit // 5), end]))


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
