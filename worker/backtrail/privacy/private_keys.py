"""Private keys that source code spells as many string literals, however it joins them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from backtrail.privacy.names import Mention
from backtrail.privacy.values import Span

# A key begins with its header. Without one, the first bytes of PKCS #8, PKCS #1, SEC 1 and OpenSSH
# still tell it from a public key or a certificate.
_BEGINNINGS = [
    re.compile(r"PRIVATE KEY(?: BLOCK)?-----"),
    re.compile(r"M(?=II\w{3}IBA[AD]|[CH]\wCAQ[AE]|IG\wAgE)"),
    re.compile(r"b3BlbnNzaC1rZXktdjE"),
]
_LINE_START = r"(?<![^\"'`\n])[A-Za-z0-9+/]{20}|(?<=\\n)[A-Za-z0-9+/]{20}"
_LINE = r"[A-Za-z0-9+/]+=*"
_LAST_LINE = r"""(?s).{1,100}?["'`](?P<line>[A-Za-z0-9+/]{2,}={0,2})(?:\\r)?(?:\\n)?\\?["'`]"""
_ASSIGNED = re.compile(r"""["']?[^\n"']{0,30}[=:(][^"'`]{0,60}["'`](?=[A-Za-z0-9+/]{32})""")
GAP = 200  # the most code between two lines, or header fields before the first


def in_literals(text: str) -> Iterator[Span]:
    for pattern in _BEGINNINGS:
        hidden_to = 0
        for beginning in pattern.finditer(text):
            start = beginning.end() if beginning[0].endswith("-") else beginning.start()
            for span in _lines(text, start) if start >= hidden_to else ():
                hidden_to = span[1]
                yield span


def in_named_literals(text: str, name: Mention) -> Iterator[Span]:
    """Find the lines of a key that only its name gives away."""
    if sign := _ASSIGNED.match(text, name.end):
        yield from _lines(text, sign.end(), is_joined=True)


def _lines(text: str, position: int, is_joined: bool = False) -> Iterator[Span]:
    start = position
    while (line := _next_line(text, position)) and "-----" not in text[position : line.start()]:
        if is_joined and re.search(r"\w{3}", text[position : line.start()]):
            break
        yield line.span()
        position = line.end()
    if position > start and (last := re.compile(_LAST_LINE).match(text, position)):
        between, rest = text[position : last.start("line")], text[last.end() : last.end() + GAP]
        is_last = (
            last["line"].endswith("=") or "-----END" in rest or not re.search(r"\w\w", between)
        )
        if is_last and "-----" not in between and not rest.startswith(":"):
            yield last.span("line")


def _next_line(text: str, position: int) -> re.Match[str] | None:
    end = position + GAP
    while found := re.compile(_LINE_START).search(text, position, end):
        line = re.compile(_LINE).match(text, found.start())
        assert line
        sample, position = line[0][:100], line.end()
        # Paths and names have few capitals, and hashes have one letter case.
        if sum(map(str.isupper, sample)) > len(sample) / 5 and not sample.isupper():
            return line
    return None
