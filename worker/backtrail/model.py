"""What Backtrail remembers. docs/reference.md describes the public fields."""

import copy
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone
from typing import Any, Literal, Self, TypeVar, cast

from pydantic import BaseModel

from backtrail.base.errors import BadInput
from backtrail.base.typed import PLAN_OPENING, typed_part
from backtrail.events.call import Call
from backtrail.events.event import FileUse, Role

VERBATIM_KINDS = ("prompt", "reply", "tool")
# These span sessions, and are built anew from their evidence.
LEARNED_KINDS = ("lesson", "thread")
KINDS = (*VERBATIM_KINDS, "observation", "summary", "digest", "note", *LEARNED_KINDS)
TYPES = (
    *("bugfix", "feature", "refactor", "change", "discovery"),
    *("decision", "preference", "procedure", "fact", "pitfall"),
)

LINK = re.compile(r"\[\[m(\d{1,18})\]\]")

Maker = Literal["rules", "model"]
# Of a lesson, which is told only while it is inferred or verified; the last two of a thread.
Standing = Literal["tentative", "inferred", "verified", "rejected", "retired", "open", "closed"]
IN_FORCE: tuple[Standing, ...] = ("inferred", "verified")


# These fields hold ids, hashes or words of our own, and no text that anybody wrote.
_IDENTIFIERS = {
    *("kind", "type", "role", "origin", "standing", "made_by", "on"),
    *("uid", "topic", "project", "session", "fingerprint", "signature"),
}
T = TypeVar("T")


class Trigger(BaseModel, frozen=True, extra="forbid"):
    """The moment at which a lesson matters. It is data, and runs nothing. See triggers.py."""

    on: Literal["prompt", "file", "error", "edit", "command", "commit", "done"]
    words: list[str] = []
    paths: list[str] = []
    shows: str = ""
    adds: str = ""
    runs: str = ""
    unless: str = ""
    changed: list[str] = []
    unless_changed: list[str] = []
    unless_ran: str = ""

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)


class Lesson(BaseModel, frozen=True):
    """These are a lesson's own fields. The lesson itself is its record's text."""

    reason: str = ""
    quote: str = ""  # These are words that the user typed.
    quoted_at: float | None = None
    is_stated: bool = False  # The user said that it holds from now on.
    holds_everywhere: bool = False  # The user said that too.
    when: Trigger | None = None
    enforced: bool = False
    purpose: str = ""  # This is what a counted command is for.
    command: str = ""
    folder: str = ""  # The command runs there.
    failed_command: str = ""  # This is a counted pitfall's.
    file: str = ""  # The quote stands in this file of instructions, and in no message.


class _Answers(BaseModel, frozen=True):
    """Short texts, which are shown under the names of their fields."""

    def labelled(self) -> dict[str, str]:
        answers = ((name, " ".join(answer.split())) for name, answer in vars(self).items())
        return {name.replace("_", " ").capitalize(): answer for name, answer in answers if answer}

    def to_text(self) -> str:
        return "\n".join(f"{label}: {answer}" for label, answer in self.labelled().items())


class Summary(_Answers, frozen=True):
    """A summary says what happened in a turn."""

    request: str = ""
    investigated: str = ""
    learned: str = ""
    completed: str = ""
    next_steps: str = ""
    reply: str = ""  # Without a model, the start of the agent's reply stands in for the rest.


class Thread(_Answers, frozen=True):
    """A thread says where a piece of work stands."""

    goal: str = ""
    state: str = ""
    open: str = ""
    # The user has spoken since these were left to do, and nobody has judged whether they still are.
    left_earlier: str = ""
    the_user_then_said: str = ""
    dropped: str = ""
    commits: str = ""

    @property
    def left_to_do(self) -> str:
        return self.open or self.left_earlier


class Details(BaseModel):
    """The typed fields of a record, as the database and an export hold them."""

    lesson: Lesson | None = None
    summary: Summary | None = None
    thread: Thread | None = None
    is_partial: bool = False


DETAILS = tuple(Details.model_fields)


@dataclass(frozen=True)
class Project:
    id: int
    name: str


@dataclass(frozen=True)
class Freshness:
    state: Literal["current", "changed", "gone", "reverted", "unknown"] = "unknown"
    why: str = ""
    branch: str | None = None  # on which it was made, if that is not merged here
    was_skipped: bool = False  # for want of time, or as git failed

    @property
    def is_stale(self) -> bool:
        return self.state in ("changed", "gone", "reverted")

    @property
    def warning(self) -> str:
        """Short, and empty if the reader need not be wary."""
        return self.state if self.is_stale else f"only on {self.branch}" if self.branch else ""


@dataclass(kw_only=True)
class Heading:
    """A record without its content: enough for a line of an index."""

    kind: str
    title: str
    at: float
    id: int = 0
    uid: str = ""
    type: str | None = None
    role: Role | None = None
    project: str | None = None
    session: str | None = None
    turn_id: int | None = None
    utc_offset: int | None = None
    tokens: int = 0
    superseded_by: int | None = None
    project_id: int | None = None
    change: int = 0
    pinned: bool = False
    approved: bool = True
    author: str | None = None
    standing: Standing | None = None
    happened_at: float | None = None  # of a note about another time than that of its writing
    freshness: Freshness = field(default_factory=Freshness)  # see repo.freshness.FreshnessChecker

    @property
    def citation(self) -> str:
        return f"m{self.id}"

    @property
    def label(self) -> str:
        return self.type or self.kind

    @property
    def created_at(self) -> datetime:
        return self._local(self.at)

    @property
    def happened(self) -> datetime:
        return self._local(self.happened_at or self.at)

    def _local(self, at: float) -> datetime:
        """Return the time in the zone where it happened."""
        offset = local_offset(at) if self.utc_offset is None else self.utc_offset
        return datetime.fromtimestamp(at, timezone(timedelta(seconds=offset)))

    def to_json(self) -> dict[str, Any]:
        names = ("id", "uid", "kind", "type", "role", "project", "session", "title", "tokens")
        state = ("superseded_by", "pinned", "approved", "author")
        public = {name: getattr(self, name) for name in (*names, *state)}
        freshness = {"freshness": self.freshness.state, "freshness_reason": self.freshness.why}
        return {**public, "created_at": self.created_at.isoformat(), **freshness}


@dataclass(kw_only=True)
class Record(Heading):
    text: str
    facts: list[str] = field(default_factory=list)
    concepts: list[str] = field(default_factory=list)
    files: list[FileUse] = field(default_factory=list)
    sources: list[int] = field(default_factory=list)
    origin: str = "agent"
    agent: str | None = None
    subagent: str | None = None
    tool: str | None = None
    failed: bool = False
    branch: str | None = None
    commit: str | None = None
    session_id: int | None = None
    batch_id: int | None = None
    made_by: Maker | None = None
    call: Call | None = None  # of a tool record, whose `text` is rendered from it
    links: list[int] = field(default_factory=list)
    linked_from: list[int] = field(default_factory=list)
    replaces: list[int] = field(default_factory=list)  # see recall.results.as_fetched
    topic: str | None = None  # a hash, which all versions of a lesson or a thread share
    sessions: int | None = None  # in how many its evidence lies
    lesson: Lesson | None = None  # A note may have one too, for its trigger.
    summary: Summary | None = None
    thread: Thread | None = None
    score: dict[str, Any] | None = None  # It is not stored; see scores.py.
    is_partial: bool = False  # Private text was cut from this prompt, which may change its sense.

    def map_text(self, change: Callable[[str], str]) -> Self:
        mapped = map_texts(replace(self, text="") if self.call else self, change)
        mapped.text = mapped.call.text if mapped.call else mapped.text
        return mapped

    @property
    def details(self) -> Details:
        return Details.model_construct(**{name: getattr(self, name) for name in DETAILS})

    @property
    def has_details(self) -> bool:
        return any(getattr(self, name) for name in DETAILS)

    @property
    def when(self) -> Trigger | None:
        return self.lesson.when if self.lesson else None

    @property
    def is_enforced(self) -> bool:
        return bool(self.lesson and self.lesson.enforced)

    @property
    def conflicts_with(self) -> list[int]:
        return self.links if self.kind == "lesson" else []

    @property
    def paths(self) -> list[str]:
        return [use.path for use in self.files]

    @property
    def typed(self) -> str:
        """Return a prompt's own words, without what the user pasted or a program wrote."""
        has_any = self.origin == "user" or self.text.startswith(PLAN_OPENING)
        return typed_part(self.text) if self.kind == "prompt" and has_any else ""

    @property
    def quotable(self) -> str:
        """Return the typed words, with a mark for whatever was left out of them."""
        said = self.typed and typed_part(self.text, gap=" … ")
        return f"{said} [a private part was cut]" if self.is_partial else said

    @property
    def repeats_title(self) -> bool:
        start = " ".join(self.text[: 8 * len(self.title) + 100].split())
        return self.kind in (*VERBATIM_KINDS, "summary", "thread") or start.startswith(
            self.title.removesuffix("…")
        )

    @property
    def content(self) -> str:
        """Return all that the record says, with nothing repeated."""
        title = "" if self.repeats_title or self.text.endswith(self.title) else self.title
        lines = [title, self.text, self.lesson.reason if self.lesson else ""]
        return "\n".join(filter(None, [*lines, *(f"- {fact}" for fact in self.facts)]))

    def to_json(self) -> dict[str, Any]:
        names = (
            *("text", "facts", "concepts", "sources", "origin", "links", "linked_from"),
            *("agent", "subagent", "tool", "failed", "branch", "commit", "made_by"),
            *("standing", "sessions", "conflicts_with"),
        )
        public = {name: getattr(self, name) for name in names}
        lesson = self.lesson or Lesson()
        public |= {"when": lesson.when and lesson.when.to_json(), "enforced": lesson.enforced}
        public |= {"quote": lesson.quote or None, "reason": lesson.reason or None}
        public |= {"score": self.score} | ({"thread": vars(self.thread)} if self.thread else {})
        happened = self.happened_at and self.happened.isoformat()
        return {**super().to_json(), **public, "files": self.paths, "happened_at": happened}


def map_texts(value: T, change: Callable[[str], str]) -> T:
    """Return a copy of the value with that function applied to every text in it, at any depth.

    Redaction, masking and the search index all use this, so a new field is covered by default.
    """
    mapped: Any = value
    if isinstance(value, str):
        mapped = change(value)
    elif isinstance(value, list):
        mapped = [map_texts(item, change) for item in value]
    elif isinstance(value, Call):
        mapped = value.map_text(change)
    elif isinstance(value, Record | FileUse | BaseModel):
        mapped = copy.copy(value)
        texts = ((name, item) for name, item in vars(value).items() if name not in _IDENTIFIERS)
        vars(mapped).update({name: map_texts(item, change) for name, item in texts if item})
    return cast(T, mapped)


def parse_id(value: object) -> int:
    record_id, start = parse_place(value)
    if start:
        raise BadInput(f"{value} is a place in a record; this takes a whole one: m{record_id}.")
    return record_id


def parse_place(value: object) -> tuple[int, int]:
    """A record, and a character of its content: from `m123@1800`, `m123`, `123` or `#123`."""
    if match := re.fullmatch(r"[mM#]?([0-9]{1,18})(?:@([0-9]{1,9}))?", str(value).strip()):
        return int(match[1]), int(match[2] or 0)
    raise BadInput(f"{str(value)[:40]!r} is not a record's id; an id looks like m123.")


def estimate_tokens(text: str) -> int:
    """Four bytes to a token, which allows for scripts that cost more than English."""
    return (len(text.encode(errors="replace")) + 3) // 4


def local_offset(at: float) -> int:
    return time.localtime(at).tm_gmtoff
