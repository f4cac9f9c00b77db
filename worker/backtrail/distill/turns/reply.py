"""Reads a model's answer leniently. Only an answer that is not about memory at all is a failure."""

import re
from typing import Any

from backtrail.base.json_values import mapping
from backtrail.base.text import headline
from backtrail.distill.turns.result import Distilled, Observation
from backtrail.llm.reading import as_list, as_text, as_texts, missing_fields
from backtrail.llm.request import STRING, STRINGS, Schema, object_of
from backtrail.model import TYPES, Summary

MOST_OBSERVATIONS = 20

_SYNONYMS = {"bug": "bugfix", "fix": "bugfix", "refactoring": "refactor", "feat": "feature"}
# No descriptions: the instructions have them, and a schema is paid for in every call.
_OBSERVATION = {
    **dict.fromkeys(("type", "title", "narrative"), STRING),
    **dict.fromkeys(("facts", "concepts", "files", "sources", "supersedes"), STRINGS),
}
_ANSWER = {
    "observations": {"type": "array", "items": object_of(_OBSERVATION)},
    "summary": object_of(dict.fromkeys(vars(Summary()), STRING)),
}


def _read(answer: Any) -> Distilled:
    fields = mapping(answer)
    if isinstance(answer, list) or ("title" in fields and not fields.keys() & _ANSWER.keys()):
        fields = {"observations": answer}  # without the object around them
    given = as_list(fields.get("observations"))[:MOST_OBSERVATIONS]
    observations = [found for found in map(_observation, given) if found]
    summary = _summary(fields.get("summary"))
    is_skip = "observations" in fields and not given
    if not observations and not is_skip and (given or not summary):
        raise missing_fields(answer)
    return Distilled(observations, summary)


SCHEMA = Schema(_ANSWER, _read)


def _observation(given: Any) -> Observation | None:
    fields = given if isinstance(given, dict) else {"title": given}
    title, narrative = as_text(fields.get("title")), as_text(fields.get("narrative"))
    if not title and not narrative:
        return None
    named = re.sub(r"[^a-z]", "", as_text(fields.get("type")).lower())
    named = _SYNONYMS.get(named, named)
    tags = [part for tag in as_texts(fields.get("concepts")) for part in tag.split(",")]
    return Observation(
        type=named if named in TYPES else "discovery",
        title=title or headline(narrative),
        narrative=narrative,
        facts=as_texts(fields.get("facts")),
        concepts=list(dict.fromkeys(headline(tag.lower().strip("# "), 60) for tag in tags)),
        files=as_texts(fields.get("files")),
        sources=_ids(fields.get("sources")),
        supersedes=_ids(fields.get("supersedes")),
    )


def _summary(given: Any) -> Summary | None:
    fields = given if isinstance(given, dict) else {"learned": given}
    summary = Summary(**{name: as_text(fields.get(name)) for name in vars(Summary())})
    return summary if summary.to_text() else None


def _ids(value: Any) -> list[int]:
    return list(map(int, re.findall(r"\d{1,18}", " ".join(map(as_text, as_list(value))))))
