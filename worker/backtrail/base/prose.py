"""What a message says, without its Markdown."""

from __future__ import annotations

import re

from backtrail.base.text import head, headline

_COURTESY = re.compile(r"(?i)(?:perfect|great|excellent|you're welcome)[.!]|(?:let me|here's) .*:")
_INLINE_CODE = re.compile(r"`[^`\n]{1,200}`")
_CODE_OR_BOLD = re.compile(r"(?s)```.*?(?:```|\Z)|\*\*")
_TABLE_NUMBER_OR_LINK = re.compile(r"(?m)^(?:\|.*|[ \t]*\d+\. )|\[([^][\n]+)\]\([^()\n]+\)")


def gist(message: str, limit: int = 500) -> str:
    """Return the message's first sentences, on one line."""
    said = [s for s in sentences(message[:4000]) if s and not _COURTESY.fullmatch(s)]
    ended = (s if s[-1] in ".!?:…。" else f"{s};" for s in said)
    return headline(" ".join(ended).removesuffix(";") or message, limit)


def sentences(text: str) -> list[str]:
    """Return the sentences outside code blocks and tables. The list is never empty."""
    prose = _TABLE_NUMBER_OR_LINK.sub(r"\1", _CODE_OR_BOLD.sub("", text))
    unbroken = _INLINE_CODE.sub(lambda code: code[0].replace(" ", "\0"), prose)
    split = re.split(r"(?<=[.!?])\s+|\n", unbroken)
    pieces = (piece.replace("\0", " ").strip().lstrip("#*-> ") for piece in split)
    return [head(piece, 300) for piece in pieces if piece] or [""]
