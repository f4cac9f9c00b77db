"""Our own format: one record a line. docs/reference.md describes it."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    AliasChoices,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from backtrail import triggers, trust
from backtrail.base.errors import BadInput
from backtrail.base.uids import stable_uid
from backtrail.events.call import Action, Call, Outcome
from backtrail.events.event import FileUse, Role
from backtrail.hosts.history import LONGEST_LINE
from backtrail.model import IN_FORCE, KINDS, LEARNED_KINDS, TYPES, Details, Maker, Record, Standing
from backtrail.privacy.redact import storable
from backtrail.search.dates import instant
from backtrail.transfer.incoming import Incoming, Tally
from backtrail.transfer.textfile import NOT_UNICODE

_Lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_Listed = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
_Time = BeforeValidator(lambda value, info: instant("", str(value), info.context["now"]))
Text = Annotated[str, BeforeValidator(lambda v: storable(v) if isinstance(v, str) else v)]
Name = Annotated[Text, BeforeValidator(lambda v: str(v) if type(v) in (int, float) else v)]


class _File(BaseModel):
    path: Text
    changed: bool = False
    fingerprint: Text | None = None
    # Before 0.3, exports and the hub had the second name.
    signature: Text | None = Field(None, validation_alias=AliasChoices("signature", "sighting"))


class _Call(BaseModel):
    """See `Call.pack`."""

    action: Action
    heading: int
    outcome: Outcome = "ok"
    folder: Text = ""
    exit_code: int | None = None
    diffs: list[tuple[Text, int, int, bool]] = Field([], max_length=1000)
    tasks: list[tuple[Text, int, int, Text | None]] = Field([], max_length=1000)


def _if_valid(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


_IfValid = WrapValidator(_if_valid)


class Line(BaseModel, str_strip_whitespace=False):
    text: Name
    uid: Name = Field("", max_length=200)
    kind: Annotated[Literal[KINDS], _Lower] = "note"  # type: ignore[valid-type]
    type: Annotated[Literal[TYPES] | None, _Lower] = None  # type: ignore[valid-type]
    project: Name | None = None
    session: Name | None = None
    created_at: Annotated[datetime | None, _Time] = None
    title: Name = ""
    facts: Annotated[list[Name], _Listed] = []
    concepts: Annotated[list[Name], _Listed] = []
    files: Annotated[list[Text | _File], _Listed] = []
    sources: Annotated[list[Name], _Listed] = []
    links: Annotated[list[Name], _Listed] = []
    superseded_by: Name | None = None
    superseded_at: float | None = Field(None, gt=-1e12, lt=1e12)
    turn: Name | None = None
    origin: Annotated[Literal["user", "agent", "outside"] | None, _Lower] = None
    made_by: Annotated[Maker | None, _Lower] = None
    pinned: bool = False
    approved: bool | None = None
    failed: bool = False
    author: Name | None = None
    agent: Name | None = None
    subagent: Name | None = None
    tool: Name | None = None
    branch: Name | None = None
    commit: Name | None = None
    # Until exports had these keys, a line could use them for anything.
    call: Annotated[_Call | Any, Field(union_mode="left_to_right", exclude=True)] = None
    role: Annotated[Role | Any, Field(exclude=True)] = None
    standing: Annotated[Standing | None, _IfValid] = None
    topic: Annotated[str | None, Field(pattern=r"^[a-z]+:[0-9a-f]{24}$"), _IfValid] = None
    sessions: Annotated[int | None, Field(gt=0, lt=10**9), _IfValid] = None
    happened_at: Annotated[AwareDatetime | None, _IfValid] = None
    headless: Annotated[bool | None, _IfValid] = None
    details: Annotated[Details | None, _IfValid] = None


_KEYS = {name.replace("_", ""): name for name in Line.model_fields}
_AS_THEY_ARE = set(_KEYS.values()) - {
    *("created_at", "files", "sources", "superseded_by", "origin", "uid", "type", "approved"),
    *("links", "superseded_at", "turn", "call", "role"),
    *("standing", "topic", "sessions", "happened_at", "headless", "details"),
}


def read(
    path: Path, lines: Iterable[tuple[int, str]], tally: Tally, now: float
) -> Iterator[Incoming]:
    for where, given in objects(path, lines, tally):
        try:
            yield parse(given, now)
        except BadInput as error:
            tally.damaged(where, error)


def objects(
    path: Path, lines: Iterable[tuple[int, str]], tally: Tally
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each object with its place in the file."""
    for number, line in lines:
        try:
            if re.search("[\udc80-\udcff]", line):  # These stand for bytes that are not text.
                raise BadInput(NOT_UNICODE)
            if line.strip():
                yield f"{path}, line {number}", json_object(line)
        except BadInput as error:
            tally.damaged(f"{path}, line {number}", error)


def parse(given: dict[str, Any], now: float) -> Incoming:
    """`now` is the time of a line that has none."""
    keys = {key: _KEYS.get(re.sub(r"[\W_]", "", key).lower()) for key in given}
    fields = {name: given[key] for key, name in keys.items() if name and given[key] is not None}
    fields = {name: value for name, value in fields.items() if value != "" or name == "text"}
    try:
        line = Line.model_validate(fields, context={"now": now})
    except ValidationError as error:
        fault = error.errors()[0]
        reason = "is missing" if fault["type"] == "missing" else f"is wrong: {fault['msg']}"
        raise BadInput(f"{fault['loc'][0]} {reason}.") from None
    except BadInput as error:
        raise BadInput(f"created_at{error}") from None
    when, plain = line.created_at, {name: getattr(line, name) for name in _AS_THEY_ARE}
    if when and not 1000 < when.year < 9000:
        raise BadInput(f"created_at is in the year {when.year}.")
    offset = when.utcoffset() if when else None
    record = Record(
        **plain,
        call=_call(line),
        role=line.role
        if line.kind in ("prompt", "reply") and line.role in get_args(Role)
        else None,
        uid=line.uid or _uid(line),
        type=line.type or ("fact" if line.kind == "note" else None),
        at=when.timestamp() if when else now,
        utc_offset=None if offset is None else int(offset.total_seconds()),
        origin=line.origin or ("user" if line.kind in ("prompt", "note") else "agent"),
        files=[
            FileUse(f) if isinstance(f, str) else FileUse.from_json(vars(f)) for f in line.files
        ],
    )
    vars(record).update(_details(line))
    if line.kind in LEARNED_KINDS:
        usual: Standing = "inferred" if line.kind == "lesson" else "closed"
        record.standing = line.standing or usual
        record.topic, record.sessions = line.topic, line.sessions
    elif line.kind == "note":
        record.standing = line.standing if line.standing in (*IN_FORCE, "retired") else None
        record.happened_at = line.happened_at.timestamp() if line.happened_at else None
    record.approved = not trust.is_suspect(record) if line.approved is None else line.approved
    ties = line.sources, line.links, line.superseded_by, line.superseded_at, line.turn
    return Incoming(record, *ties, bool(line.headless))


def _details(line: Line) -> dict[str, Any]:
    """An import enforces nothing. Fields that no longer fit an edited text are left out."""
    details = line.details or Details()
    found: dict[str, Any] = {"is_partial": details.is_partial}
    if details.lesson:
        is_sound = details.lesson.when and not triggers.problem_with(details.lesson.when)
        changes = {"enforced": False, "when": details.lesson.when if is_sound else None}
        found["lesson"] = details.lesson.model_copy(update=changes)
    if (answers := details.summary or details.thread) and answers.to_text() == line.text:
        found["summary" if details.summary else "thread"] = answers
    return found


def _call(line: Line) -> Call | None:
    """Return the call, or None if the text was edited since and no longer fits it."""
    if line.kind != "tool" or not isinstance(line.call, _Call):
        return None
    call = Call.unpack(line.call.model_dump(), line.text)
    return call if call.text == line.text else None


def _uid(line: Line) -> str:
    """Return a hash of what the line says, however it spells it."""
    fields = line.model_dump(exclude_defaults=True)
    if line.created_at:
        fields["created_at"] = line.created_at.astimezone(UTC).isoformat()
    return stable_uid("line", sorted(fields.items()))


def json_object(line: str) -> dict[str, Any]:
    if len(line) >= LONGEST_LINE:
        raise BadInput(f"it is longer than {LONGEST_LINE >> 20} MB.")
    try:
        value = json.loads(line, strict=False)
    except (ValueError, RecursionError) as error:
        reason = getattr(error, "msg", "it is nested too deeply")
        raise BadInput(f"it is not one JSON object on one line ({reason}).") from None
    if not isinstance(value, dict):
        raise BadInput("it is not a JSON object.")
    return value
