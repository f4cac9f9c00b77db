"""`<private>` spans: in any letter case, nested, or never closed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

# Attributes must have a value, so that a placeholder such as <private key> hides nothing.
_TAG = re.compile(r"<[ \t]{0,8}(/?)[ \t]{0,8}private(?:\s+[\w-]+=[^<>]{0,200}|\s{0,8})>", re.I)
# As in Rust's `PKey<Private>`.
_TYPE_ARGUMENT = re.compile(r"(?<=[A-Za-z0-9])<Private>")


class Span(NamedTuple):
    start: int
    end: int
    closed: bool


def private_spans(text: str) -> Iterator[Span]:
    """Return the outermost private spans, with their tags."""
    depth = start = 0
    if not (tags := list(_TAG.finditer(text))):
        return
    last_closing = max((tag.start() for tag in tags if tag[1]), default=0)
    last_quoted_closing = max((t.start() for t in tags if t[1] and _is_quoted(t)), default=0)
    for tag in tags:
        # It only names the tag, as in "the `<private>` element", unless its end is quoted too.
        if not tag[1] and _is_quoted(tag) and tag.start() > last_quoted_closing:
            continue
        if tag.start() > last_closing and _TYPE_ARGUMENT.match(text, tag.start()):
            continue
        if not tag[1]:
            start = start if depth else tag.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield Span(start, tag.end(), closed=True)
    if depth:
        yield Span(start, len(text), closed=False)


def _is_quoted(tag: re.Match[str]) -> bool:
    before, after = tag.string[tag.start() - 1 : tag.start()], tag.string[tag.end() : tag.end() + 1]
    return before + after in ("``", '""', "''")


def has_private(text: str) -> bool:
    return any(private_spans(text))


def open_span(text: str) -> str:
    """Return the span that is still open where the text ends, if there is one."""
    return "".join(text[span.start :] for span in private_spans(text) if not span.closed)


def without_private(text: str) -> str:
    kept, position = [], 0
    for span in private_spans(text):
        kept.append(text[position : span.start])
        position = span.end
    return "".join(kept) + text[position:]
