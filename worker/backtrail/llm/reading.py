"""Finds the JSON in a model's answer, and makes its values regular."""

import json
import re
from collections.abc import Iterator, Set
from contextlib import suppress
from itertools import islice
from typing import Any

from backtrail.base.text import head, headline
from backtrail.llm.failures import UnreadableAnswer
from backtrail.privacy.redact import redact

MOST_ITEMS = 12
TEXT_LIMIT = 4_000

_NOTHING = {"", "none", "n/a", "null", "nothing", "-"}


def find_json(text: str, keys: Set[str]) -> Any:
    """The first object that has one of the keys, or else the whole answer."""
    answer = _after_thinking(text)
    for attempt in (answer, _repaired(answer)):
        for value in _json_values(attempt):
            if isinstance(value, dict) and value.keys() & keys:
                return value
    # Anything else counts only if it is the whole answer: otherwise the first piece of an answer
    # that was cut off would pass for all of it.
    bare = re.sub(r"^```\w*|```$", "", answer.strip()).strip()
    for attempt in (bare, _repaired(bare)):
        with suppress(ValueError, RecursionError):
            return json.loads(attempt, strict=False)
    raise UnreadableAnswer(f"the answer was not the JSON asked for: {_quoted(text)}")


def missing_fields(answer: Any) -> UnreadableAnswer:
    text = json.dumps(answer, ensure_ascii=False)
    return UnreadableAnswer(f"the answer had none of the fields asked for: {_quoted(text)}")


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def as_texts(value: Any) -> list[str]:
    return [head(text, 500) for text in map(as_text, as_list(value)[:MOST_ITEMS]) if text]


def as_text(value: Any) -> str:
    """A list where one string was asked for is joined."""
    pieces = value.values() if isinstance(value, dict) else as_list(value)
    text = "; ".join(str(piece) for piece in pieces if piece)
    text = head(redact(text).strip(), TEXT_LIMIT)
    return "" if text.lower().rstrip(".") in _NOTHING else text


def _after_thinking(text: str) -> str:
    """A server may leave out the opening tag, and an answer may speak of the closing one."""
    thinking, closing, answer = text.partition("</think>")
    if thinking.lstrip().startswith("<think>"):
        return answer
    is_quoted = thinking.lstrip().startswith(("{", "[", "```"))
    return answer if closing and not is_quoted else text


def _repaired(text: str) -> str:
    """Without the two slips that models make: a lone backslash, and a comma before a bracket."""
    # In an answer that holds a raw \d, a \b or an \f is a pattern or a path as well.
    text = re.sub(r'(\\["\\/nrt]|\\u[0-9a-fA-F]{4})|\\', lambda m: m[1] or "\\\\", text)
    return re.sub(r'("(?:[^"\\]|\\.)*+")|,(?=\s*[}\]])', lambda m: m[1] or "", text)


def _json_values(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(strict=False)
    for brace in islice(re.finditer(r"\{", text), 100):
        try:
            yield decoder.raw_decode(text, brace.start())[0]
        except (ValueError, RecursionError):
            continue


def _quoted(text: str) -> str:
    return repr(headline(redact(text), 100))
