"""Words that FTS5 cannot see by itself: parts of identifiers, stems, marked and unspaced words."""

import functools
import re
import unicodedata
from itertools import chain, filterfalse

from backtrail.base.words import CJK, pairs
from backtrail.store import stems

# Raise this when `extra_terms` gives more, and stored records gain the new terms in the background.
VERSION = 1

# FTS5 splits a word at each combining mark. Hebrew and Arabic points are optional, so we drop them.
# In the scripts of India and South-East Asia a mark is a vowel, so a rare letter stands in for it.
# India's letters get stand-ins too, or a word with no mark would match a piece of another.
_MARKS = [
    code
    for code in range(0x590, 0x1D00)
    if unicodedata.category(chr(code))[0] in ("LM" if 0x900 <= code < 0xE00 else "M")
]
_MARKED_SCRIPT = re.compile("[\u0590-\u1cff]")
_RARE = 0x20000
_TO_LETTERS = {code: _RARE + code if code >= 0x900 else None for code in _MARKS}
_TO_MARKS = {_RARE + code: code for code in _MARKS}

_THAI_LAO_BURMESE_KHMER = ((0xE00, 0xEFF), (0x1000, 0x109F), (0x1780, 0x17D3))
_UNSPACED = CJK + "".join(
    f"{chr(shift + first)}-{chr(shift + last)}"
    for first, last in _THAI_LAO_BURMESE_KHMER
    for shift in (0, _RARE)
)
UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
WORD = re.compile(rf"[^\W{_UNSPACED}]+(?:[\u0300-\u036f]+[^\W{_UNSPACED}]*)*")

_COMPOUND = re.compile(r"\b(?=\w{0,60}?(?:[a-z0-9][A-Z]|[A-Z]{2}[a-z]|[^\W_]_[^\W_]))\w{1,80}\b")
_SYMBOLIC = (("C++", "cplusplus"), ("C#", "csharp"), ("F#", "fsharp"))
_PART = re.compile(r"[A-Z]+\d*(?![a-z\u00df-\u017f])|[A-Z]?[^\WA-Z_]+")


def extra_terms(text: str) -> list[str]:
    """Return the terms to index for a text, beside the words that FTS5 finds in it."""
    terms = [word for _, word in spelled_out(text)]
    if (normal := normalised(text)) != text:
        is_marked = normal != unicodedata.normalize("NFKC", text)
        known = set() if is_marked else set(WORD.findall(text))  # a phrase needs every word
        terms += [word for word in WORD.findall(normal) if word not in known]
        text = normal
    terms += _stems_and_folded_words(text)
    if not text.isascii() and (runs := UNSPACED_RUN.findall(text)):
        # These scripts put no spaces between words, so pairs of characters stand in for them.
        terms += [pair for run in runs for pair in pairs(run)]
        terms += dict.fromkeys("".join(runs))
        text = " ".join(WORD.findall(text))
        terms.append(text)  # words that touch such text, and would be one token with it
    compounds = dict(chain.from_iterable(map(_compounds, dict.fromkeys(text.split()))))
    return terms + list(filter(None, compounds.values()))


@functools.lru_cache(4096)
def _compounds(chunk: str) -> list[tuple[str, str]]:
    """Spell `getUser` as two words and `get_user` as one, so that each finds the other."""
    return [
        (word, ("" if "_" in word else " ").join(identifier_parts(word)))
        for word in _COMPOUND.findall(chunk)
    ]


def _stems_and_folded_words(text: str) -> list[str]:
    if not (latin := stems.latin_language(text)):
        text = " ".join(filterfalse(str.isascii, [] if text.isascii() else text.split()))
    found = []
    words = (word for word in dict.fromkeys(WORD.findall(text)) if latin or not word.isascii())
    for word in map(as_written, words):
        if stem := stems.indexed_stem(word, latin):
            found.append(stem)
        if stems.fold(word) != word.lower():
            found.append(stems.fold(word))
    return [normalised(term) for term in dict.fromkeys(found)]


def normalised(text: str) -> str:
    """Return the text without combining marks, full-width letters or a Mac's decomposed Hangul."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text)
    return text.translate(_TO_LETTERS) if _MARKED_SCRIPT.search(text) else text


def as_written(word: str) -> str:
    """Turn the stand-ins of `normalised` back into the letters and marks that they stand for."""
    return word.translate(_TO_MARKS)


def spelled_out(text: str) -> list[tuple[str, str]]:
    """Return each name such as C++ in the text, with a word for it. FTS5 would see only "c"."""
    return [(name, word) for name, word in _SYMBOLIC if name in text or name.lower() in text]


def identifier_parts(identifier: str) -> list[str]:
    """Split an identifier: `getUserById` and `get_user_by_id` both give get, user, by, id."""
    return [part.lower() for part in _PART.findall(identifier)]
