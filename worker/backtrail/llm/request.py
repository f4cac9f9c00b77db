"""What goes to a model, and what comes back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from backtrail.base.json_values import Json
from backtrail.llm.reading import find_json
from backtrail.model import estimate_tokens
from backtrail.settings import Settings

T = TypeVar("T")

STRING: Json = {"type": "string"}
STRINGS: Json = {"type": "array", "items": STRING}


@dataclass(frozen=True)
class Request:
    job: str
    prompt_version: int
    uids: tuple[str, ...]  # of what it covers
    system: str
    user: str
    catching_up: bool = False  # such work may spend only a share of the budget
    # What each citation in the text stands for, since ids differ from one store to the next.
    citations: Mapping[str, str] = field(default_factory=dict)
    session_id: int | None = None  # Its text goes out on the account that this session ran on.

    @property
    def key(self) -> tuple[str, int, tuple[str, ...]]:
        """The same in every run over the same history."""
        return self.job, self.prompt_version, self.uids

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.system + self.user)


@dataclass(frozen=True)
class Schema(Generic[T]):
    """The object that is asked for. Not every server holds a model to it, so `read` is lenient."""

    properties: Json
    read: Callable[[Any], T]  # raises UnreadableAnswer

    def parse(self, text: str) -> T:
        return self.read(find_json(text, self.properties.keys()))


def object_of(properties: Json) -> Json:
    """JSON Schema as strict structured output wants it: every field, and no other."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


@dataclass(frozen=True)
class Completion:
    text: str
    input_tokens: int = 0  # 0 if the server did not say
    output_tokens: int = 0
    stop_reason: object = None


# Takes the JSON Schema to enforce, if any. Raises ProviderError.
Transport = Callable[[Request, Json | None, Settings], Completion]
