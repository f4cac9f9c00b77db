"""The arguments of the read tools, checked in one place for MCP, HTTP and the CLI."""

import difflib
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from backtrail.base.errors import BadInput
from backtrail.base.place import Place
from backtrail.model import KINDS, TYPES, parse_id, parse_place
from backtrail.privacy.redact import storable
from backtrail.search.dates import period
from backtrail.store.filters import Filters

# claude-mem's names, which its users know.
_PLURALS = {"observations": "observation", "sessions": "summary", "prompts": "prompt"}


def _as_text(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = ",".join(value)
    if isinstance(value, int) and not isinstance(value, bool):
        value = str(value)
    return storable(value) if isinstance(value, str) else value


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        return value.strip("[]").replace(",", " ").replace('"', " ").split()
    return [value] if isinstance(value, int) else value


Text = Annotated[str, BeforeValidator(_as_text)]
Query = Annotated[Text, Field(max_length=20_000), AfterValidator(lambda q: q.strip(" \t\n*"))]
Id = Annotated[int, BeforeValidator(parse_id)]
Spot = Annotated[tuple[int, int], BeforeValidator(parse_place)]
Ids = Annotated[list[Id], BeforeValidator(_as_list), Field(max_length=1000)]


class Arguments(BaseModel, extra="forbid"):
    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Check the arguments, or raise `BadInput`. A null or empty one counts as not given."""
        try:
            return cls.model_validate({k: v for k, v in given.items() if v not in (None, "")})
        except ValidationError as error:
            fault = error.errors()[-1]
            name = str(fault["loc"][0])[:40]
            if fault["type"] == "extra_forbidden":
                known = difflib.get_close_matches(name, cls.model_fields, 1) or cls.model_fields
                raise BadInput(f"Unknown argument {name!r}; use {', '.join(known)}.") from None
            reason = "is required" if fault["type"] == "missing" else f"is wrong: {fault['msg']}"
            raise BadInput(f"The argument {name} {reason}.") from None


class SearchRequest(Arguments):
    query: Query = ""
    project: Text | None = None
    type: Text | None = None
    obs_type: Text | None = None
    file: Text | None = None
    concept: Text | None = None
    branch: Text | None = None
    session: Text | None = None
    dateStart: Text | None = None
    dateEnd: Text | None = None
    as_of: Text | None = None
    orderBy: Literal["relevance", "date_desc", "date_asc"] = "relevance"
    limit: int = Field(20, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=10**9)

    def filters(
        self, project_id: int | None, kinds: str | None, place: Place | None, now: float
    ) -> Filters:
        """Turn the request into filters. `kinds` is what a route asks for, beside `type`."""
        file = place.relative(self.file) if self.file and place else self.file
        wanted = [labels for labels in (kinds, self.type, self.obs_type) if labels]
        since = period("dateStart", self.dateStart, now)[0] if self.dateStart else None
        before = period("dateEnd", self.dateEnd, now)[1] if self.dateEnd else None
        if since and before and since >= before:
            raise BadInput(f"dateStart {self.dateStart} is after dateEnd {self.dateEnd}.")
        return Filters(
            project_id=project_id,
            labels=tuple(frozenset(map(_label, labels.split(","))) for labels in wanted),
            file=file and file.removeprefix("./"),
            concept=self.concept,
            branch=self.branch and self.branch.strip().removeprefix("refs/heads/"),
            since=since,
            before=before,
            as_of=period("as_of", self.as_of, now)[1] if self.as_of else None,
        )


class AuthorSearchRequest(SearchRequest):
    """A search of the viewer's, which can also ask for one teammate's records."""

    author: Text | None = None

    def filters(
        self, project_id: int | None, kinds: str | None, place: Place | None, now: float
    ) -> Filters:
        return replace(super().filters(project_id, kinds, place, now), author=self.author)


class TimelineRequest(Arguments):
    anchor: Annotated[int, BeforeValidator(lambda given: parse_place(given)[0])] | None = None
    query: Query = ""
    depth_before: int = Field(5, ge=0, le=200)
    depth_after: int = Field(5, ge=0, le=200)
    project: Text | None = None


class FetchRequest(Arguments):
    ids: Annotated[list[Spot], BeforeValidator(_as_list), Field(min_length=1, max_length=1000)]
    max_tokens: int = Field(8000, ge=1)


def _label(given: str) -> str:
    label = given.strip().lower()
    label = _PLURALS.get(label, label)
    if label not in (*KINDS, *TYPES):
        raise BadInput(f"Unknown type {given[:40]!r}; use one of {', '.join(TYPES + KINDS)}.")
    return label
