"""The one door for text: everything stored passes `redact` first, before it is cut to size."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

from backtrail.base.words import COMMON_WORDS
from backtrail.privacy.assignments import assigned
from backtrail.privacy.commands import COMMAND_HINTS, in_commands
from backtrail.privacy.fields import Fields, in_inserts, in_manifests, in_the_column
from backtrail.privacy.hints import Hints
from backtrail.privacy.languages import (
    FOREIGN_HINTS,
    assigned_to_foreign,
    foreign_mentions,
    in_a_foreign_sentence,
)
from backtrail.privacy.links import in_links
from backtrail.privacy.names import kind_in, lower_ascii, mentions
from backtrail.privacy.private_keys import in_literals, in_named_literals
from backtrail.privacy.sentences import in_a_sentence
from backtrail.privacy.spans import without_private
from backtrail.privacy.tokens import TOKEN_HINTS, by_shape
from backtrail.privacy.values import REDACTED, Span, is_placeholder, looks_random

# Colour codes go first, since one in front of a token would hide where the token starts.
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,30}[A-Za-z]")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_HINTS = Hints(TOKEN_HINTS | COMMAND_HINTS | FOREIGN_HINTS)
# Ids and paths come again with every event, and a text passes more than one gate.
SHORT = 10_000
MOST_PASSES = 4


def redact(text: str) -> str:
    """Return the text without private spans, secrets, or characters that cannot be stored."""
    return _scanned(text)[0]


def secrets_in(text: str) -> set[str]:
    """Return the secrets in the text that can be told from ordinary words when they stand alone."""
    redacted, secrets = _scanned(text)
    # A key is repeated line by line.
    values = (part for one in secrets for part in (one.split() if "\n" in one else [one]))
    return {value for value in values if is_recognisable(value, redacted)}


def is_recognisable(secret: str, around: str = "") -> bool:
    """Whether a secret can be masked everywhere. `postgres` cannot, as it is said openly too."""
    if looks_random(secret):
        return REDACTED not in secret
    is_plain = len(secret) < 6 or secret.casefold() in COMMON_WORDS or kind_in(secret)
    return not (is_plain or is_placeholder(secret) or secret.casefold() in around.casefold())


def _scanned(text: str) -> tuple[str, tuple[str, ...]]:
    return _scan_long(text) if len(text) > SHORT else _scan_short(text)


def _scan(text: str) -> tuple[str, tuple[str, ...]]:
    """Return the redacted text, and the secrets that were taken out."""
    text, secrets = without_private(storable(text)), list[str]()
    # Hiding one secret can change how its neighbour reads, so look again until nothing changes.
    for _ in range(MOST_PASSES):
        spans = sorted(_secrets(text))
        secrets += (text[start:end] for start, end in spans)
        text, earlier = _hide(text, spans), text
        if text == earlier:
            break
    return text, tuple(secrets)


_scan_short, _scan_long = functools.lru_cache(128)(_scan), functools.lru_cache(2)(_scan)


def storable(text: str) -> str:
    if text.isprintable():
        return text
    text = _CONTROL.sub("", _COLOUR.sub("", text.replace("\r\n", "\n")))
    return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)


def _secrets(text: str) -> Iterator[Span]:
    lowered = lower_ascii(text)
    hints = _HINTS.found_in(lowered)
    yield from by_shape(text, hints)
    yield from in_commands(text, hints)
    if "Secret" in text or "Opaque" in text or "kubernetes.io/" in text:
        yield from in_manifests(text)
    if "values" in lowered:
        yield from in_inserts(text)
    if "://" in text:
        yield from in_links(text)
    yield from in_literals(text)
    fields, hidden_to = Fields(text), 0
    for name in mentions(text):
        if name.start >= hidden_to:
            for span in assigned(text, name):
                hidden_to = span[1]
                yield span
            yield from fields.value_of(name)
            yield from in_the_column(text, name)
            yield from in_a_sentence(text, name)
            yield from in_a_foreign_sentence(text, name, is_english=True)
            for span in in_named_literals(text, name):
                hidden_to = span[1]
                yield span
    hidden_to = 0
    for name in foreign_mentions(text, lowered, hints):
        if name.start >= hidden_to:
            for span in assigned_to_foreign(text, name):
                hidden_to = span[1]
                yield span
            yield from fields.value_of(name)
            yield from in_the_column(text, name)
            yield from in_a_foreign_sentence(text, name, is_english=False)


def _hide(text: str, spans: list[Span]) -> str:
    kept, position = [], 0
    for start, end in spans:
        if start >= position:
            kept += [text[position:start], REDACTED]
        position = max(position, end)
    return "".join(kept) + text[position:]
