"""Reads a model's answer into a pydantic model, which also gives the schema that is asked for.

Not every server holds a model to a schema, so the field types here take what is near enough.
"""

import re
from contextlib import suppress
from typing import Annotated, Any, TypeVar

import json_repair
from pydantic import BaseModel, BeforeValidator

from backtrail.base.json_values import Json
from backtrail.base.text import head, headline
from backtrail.llm.failures import UnreadableAnswer
from backtrail.privacy.redact import redact

Answer = TypeVar("Answer", bound=BaseModel)

MOST_ITEMS, MOST_OBJECTS = 12, 60
LONGEST_TEXT = 4_000

_NOTHING = {"", "none", "n/a", "null", "nothing", "-"}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def as_objects(value: Any) -> list[Any]:
    return [one for one in as_list(value) if isinstance(one, dict)][:MOST_OBJECTS]


def _as_text(value: Any) -> str:
    pieces = value.values() if isinstance(value, dict) else as_list(value)
    text = head(redact("; ".join(str(piece) for piece in pieces if piece)).strip(), LONGEST_TEXT)
    return "" if text.lower().rstrip(".") in _NOTHING else text


def _as_texts(value: Any) -> list[str]:
    return [head(text, 500) for text in map(_as_text, as_list(value)[:MOST_ITEMS]) if text]


def _as_citations(value: Any) -> list[str]:
    return [f"m{number}" for number in re.findall(r"\d{1,18}", str(value or ""))]


Text = Annotated[str, BeforeValidator(_as_text)]
Word = Annotated[str, BeforeValidator(lambda value: re.sub(r"[^a-z]", "", _as_text(value).lower()))]
Texts = Annotated[list[str], BeforeValidator(_as_texts)]
Citations = Annotated[list[str], BeforeValidator(_as_citations)]
Flag = Annotated[bool, BeforeValidator(lambda value: value is True)]


def parse(text: str, model: type[Answer]) -> Answer:
    """Raise UnreadableAnswer unless the text holds an object with one of the model's fields."""
    # A server may leave out the tag that opens the model's thinking.
    is_bare = text.lstrip().startswith(("{", "[", "```"))
    answer = text if is_bare else text.rpartition("</think>")[2].partition("<think>")[0]
    # Repairing an answer that was cut off would pass its first part off as all of it.
    if answer.count("{") <= answer.count("}") or answer.rstrip("` \n").endswith("}"):
        with suppress(ValueError, RecursionError):
            for found in as_list(json_repair.loads(answer)):
                if isinstance(found, dict) and found.keys() & model.model_fields.keys():
                    return model.model_validate(found)
    said = headline(redact(text), 100)
    raise UnreadableAnswer(f"the answer was not the JSON asked for: {said!r}")


def schema_of(model: type[BaseModel]) -> Json:
    """Return its JSON Schema as strict structured output wants it: every field, and no other."""
    whole = model.model_json_schema()

    def strict(schema: Json) -> Json:
        if "$ref" in schema:
            return strict(whole["$defs"][schema["$ref"].rpartition("/")[2]])
        if "anyOf" in schema:  # An object with empty fields stands for None.
            return strict(schema["anyOf"][0])
        if "properties" in schema:
            fields = {name: strict(field) for name, field in schema["properties"].items()}
            closed = {"required": list(fields), "additionalProperties": False}
            return {"type": "object", "properties": fields, **closed}
        # Titles and descriptions are left out, since a schema is paid for in every call.
        return {"type": schema["type"]} | (
            {"items": strict(schema["items"])} if "items" in schema else {}
        )

    return strict(whole)
