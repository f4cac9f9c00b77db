"""Words that FTS5's tokenizer cannot see by itself: parts of identifiers, and CJK text."""

import re
import unicodedata

from backtrail.base.words import CJK_RUN, WORD, pairs

_COMPOUND = re.compile(r"\b(?=\w{0,60}?(?:[a-z0-9][A-Z]|[A-Z]{2}[a-z]|[^\W_]_[^\W_]))\w{1,80}\b")
_SYMBOLIC = (("C++", "cplusplus"), ("C#", "csharp"), ("F#", "fsharp"))
_PART = re.compile(r"[A-Z]+\d*(?![a-z])|[A-Z]?[^\WA-Z_]+")


def extra_terms(text: str) -> list[str]:
    terms = [word for _, word in spelled_out(text)]
    if not unicodedata.is_normalized("NFKC", text):  # full-width letters, or a Mac's Hangul
        normal = unicodedata.normalize("NFKC", text)
        terms += set(WORD.findall(normal)) - set(WORD.findall(text))
        text = normal
    if not text.isascii() and (runs := CJK_RUN.findall(text)):
        # These scripts put no spaces between words, so pairs of characters stand in for them.
        terms += [pair for run in runs for pair in pairs(run)]
        terms += dict.fromkeys("".join(runs))
        text = " ".join(WORD.findall(text))
        terms.append(text)  # words that touch CJK text, and would be one token with it
    for identifier in filter(_COMPOUND.fullmatch, dict.fromkeys(re.findall(r"\w+", text))):
        parts = identifier_parts(identifier)
        terms.append("".join(parts) if "_" in identifier else " ".join(parts))
    return terms


def spelled_out(text: str) -> list[tuple[str, str]]:
    """C++ and C# would both be "c"."""
    return [(name, word) for name, word in _SYMBOLIC if name in text or name.lower() in text]


def identifier_parts(identifier: str) -> list[str]:
    """`getUserById` and `get_user_by_id` both give get, user, by, id."""
    return [part.lower() for part in _PART.findall(identifier)]
