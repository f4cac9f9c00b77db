"""Finds words, both in scripts that use spaces and in those that do not."""

import re
from pathlib import Path

STOP_WORDS, COMMON_WORDS = (
    frozenset(Path(__file__).with_name(name).read_text(encoding="utf-8").split())
    for name in ("stop_words.txt", "common_words.txt")
)
CJK = "\u1100-\u11ff\u3040-\u30ff\u3130-\u318f\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
CJK_RUN = re.compile(f"[{CJK}]+")
WORD = re.compile(rf"[^\W{CJK}]+")
_SENTENCE_END = re.compile(r"[.!?。\uff01\uff1f؟]+(?=\s|$)|[。\uff01\uff1f]|\n|$")
CODE_NAME = re.compile(r"\b(?:[A-Za-z][a-z0-9]+(?:[A-Z]\w*)+|[A-Za-z]\w*_\w+|\w{4,}(?=\())")


def pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(len(run) - 1)]


def words_in(text: str) -> set[str]:
    """Return the words. In scripts without spaces, each pair of characters counts as one."""
    text = text.casefold()
    return {*WORD.findall(text), *(pair for run in CJK_RUN.findall(text) for pair in pairs(run))}


def likeness(first: str, second: str) -> float:
    """Return the share of their words that both texts have, from 0 to 1."""
    one, other = words_in(first), words_in(second)
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def telling_words_in(text: str) -> set[str]:
    return words_in(text) - STOP_WORDS


def stems_in(text: str) -> set[str]:
    """A word's first letters stand in for its stem, which works in any language."""
    return {word[:5] for word in telling_words_in(text.replace("_", " "))}


def has_words(text: str, quote: str) -> bool:
    """Return whether the text has the quote, whatever their spaces, marks and letter case."""
    whole, part = (re.sub(r"[\W_]+", "", one).casefold() for one in (text, quote))
    return bool(part) and part in whole


def sentences_with(text: str, quote: str) -> str:
    """Return the whole sentences in which the quote stands, so that no "never" is cut off.

    A model may have changed the quote's spaces and punctuation, and left a part out.
    """
    pieces = [re.findall(r"\w", piece) for piece in re.split(r"…|\.{3}", quote)]
    pattern = ".{0,300}?".join(r"\W{0,20}".join(letters) for letters in pieces if letters)
    if not pattern or not (found := re.search(pattern, text, re.I | re.S)):
        return ""
    ends = [end.end() for end in _SENTENCE_END.finditer(text)]
    start = max((end for end in ends if end <= found.start()), default=0)
    return " ".join(text[start : min(end for end in ends if end >= found.end())].split())
