"""Reads a model's answer leniently. Only an answer that is not about memory at all is a failure."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from backtrail.distill.result import Distilled, Observation
from backtrail.edge.privacy.redact import redact
from backtrail.edge.text import head, headline
from backtrail.model import TYPES, Summary

MOST_OBSERVATIONS = 20
MOST_ITEMS = 12
TEXT_LIMIT = 4_000

_SYNONYMS = {"bug": "bugfix", "fix": "bugfix", "refactoring": "refactor", "feat": "feature"}
_NOTHING = {"", "none", "n/a", "null", "nothing", "-"}


class UnreadableReply(Exception):
    pass


def read_reply(text: str) -> Distilled:
    answer = _find_answer(_after_thinking(text))
    if answer is None:
        raise UnreadableReply(f"the answer was not the JSON asked for: {_quoted(text)}")
    given = _as_list(answer.get("observations"))[:MOST_OBSERVATIONS]
    observations = [found for found in map(_observation, given) if found]
    summary = _summary(answer.get("summary"))
    is_skip = "observations" in answer and not given
    if not observations and not is_skip and (given or not summary):
        raise UnreadableReply(f"the answer had none of the fields asked for: {_quoted(text)}")
    return Distilled(observations, summary)


def _after_thinking(text: str) -> str:
    """A server may leave out the opening tag, and an answer may speak of the closing one."""
    thinking, closing, answer = text.partition("</think>")
    if thinking.lstrip().startswith("<think>"):
        return answer
    is_quoted = thinking.lstrip().startswith(("{", "[", "```"))
    return answer if closing and not is_quoted else text


def _find_answer(text: str) -> dict[str, Any] | None:
    for attempt in (text, _repaired(text)):
        for value in _json_values(attempt):
            if isinstance(value, dict) and value.keys() & {"observations", "summary"}:
                return value
    # Observations without the object around them count only if they are the whole answer:
    # otherwise the first piece of an answer that was cut off would pass for all of it.
    bare = re.sub(r"^```\w*|```$", "", text.strip()).strip()
    try:
        value = json.loads(_repaired(bare), strict=False)
    except (ValueError, RecursionError):
        return None
    is_observations = isinstance(value, list) or (isinstance(value, dict) and "title" in value)
    return {"observations": value} if is_observations else None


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


def _observation(given: Any) -> Observation | None:
    fields = given if isinstance(given, dict) else {"title": given}
    title, narrative = _text(fields.get("title")), _text(fields.get("narrative"))
    if not title and not narrative:
        return None
    named = re.sub(r"[^a-z]", "", _text(fields.get("type")).lower())
    named = _SYNONYMS.get(named, named)
    tags = [part for tag in _texts(fields.get("concepts")) for part in tag.split(",")]
    return Observation(
        type=named if named in TYPES else "discovery",
        title=title or headline(narrative),
        narrative=narrative,
        facts=_texts(fields.get("facts")),
        concepts=list(dict.fromkeys(headline(tag.lower().strip("# "), 60) for tag in tags)),
        files=_texts(fields.get("files")),
        sources=_ids(fields.get("sources")),
        supersedes=_ids(fields.get("supersedes")),
    )


def _summary(given: Any) -> Summary | None:
    fields = given if isinstance(given, dict) else {"learned": given}
    summary = Summary(**{name: _text(fields.get(name)) for name in vars(Summary())})
    return summary if summary.to_text() else None


def _ids(value: Any) -> list[int]:
    return list(map(int, re.findall(r"\d{1,18}", " ".join(map(_text, _as_list(value))))))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _texts(value: Any) -> list[str]:
    return [head(text, 500) for text in map(_text, _as_list(value)[:MOST_ITEMS]) if text]


def _text(value: Any) -> str:
    """A list where one string was asked for is joined."""
    pieces = value.values() if isinstance(value, dict) else _as_list(value)
    text = "; ".join(str(piece) for piece in pieces if piece)
    text = head(redact(text).strip(), TEXT_LIMIT)
    return "" if text.lower().rstrip(".") in _NOTHING else text


def _quoted(text: str) -> str:
    return repr(headline(redact(text), 100))
