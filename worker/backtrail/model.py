"""What Backtrail remembers. docs/reference.md describes the public fields."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone
from typing import Any, Literal, Self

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
        """In the time zone where it happened."""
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

    def map_text(self, change: Callable[[str], str]) -> Self:
        """Return a copy in which every text has been changed by that function."""
        call = self.call and self.call.map_text(change)
        return replace(
            self,
            title=change(self.title),
            text=call.text if call else change(self.text),
            call=call,
            facts=list(map(change, self.facts)),
            concepts=list(map(change, self.concepts)),
            files=[replace(use, path=change(use.path)) for use in self.files],
        )

    @property
    def conflicts_with(self) -> list[int]:
        return self.links if self.kind == "lesson" else []

    @property
    def paths(self) -> list[str]:
        return [use.path for use in self.files]

    @property
    def typed(self) -> str:
        """Of a prompt, the user's own words: not what they pasted, or what a program wrote."""
        has_any = self.origin == "user" or self.text.startswith(PLAN_OPENING)
        return typed_part(self.text) if self.kind == "prompt" and has_any else ""

    @property
    def surely_typed(self) -> str:
        """Without what may as well be the end of a paste. Only this can give an order."""
        return self.typed

    @property
    def repeats_title(self) -> bool:
        start = " ".join(self.text[: 8 * len(self.title) + 100].split())
        return self.kind in (*VERBATIM_KINDS, "summary", "thread") or start.startswith(
            self.title.removesuffix("…")
        )

    @property
    def content(self) -> str:
        """All that it says, once."""
        title = "" if self.repeats_title or self.text.endswith(self.title) else self.title
        return "\n".join(filter(None, [title, self.text, *(f"- {fact}" for fact in self.facts)]))

    def to_json(self) -> dict[str, Any]:
        names = (
            *("text", "facts", "concepts", "sources", "origin", "links", "linked_from"),
            *("agent", "subagent", "tool", "failed", "branch", "commit", "made_by"),
            *("standing", "sessions", "conflicts_with"),
        )
        public = {name: getattr(self, name) for name in names}
        happened = self.happened_at and self.happened.isoformat()
        return {**super().to_json(), **public, "files": self.paths, "happened_at": happened}


class Labelled:
    """A dataclass of texts, stored as one labelled line each."""

    def to_text(self) -> str:
        answers = ((name, " ".join(answer.split())) for name, answer in vars(self).items())
        return "\n".join(f"{self.label(name)}: {answer}" for name, answer in answers if answer)

    @classmethod
    def from_text(cls, text: str) -> Self:
        lines = dict(line.partition(": ")[::2] for line in text.split("\n"))
        return cls(**{name: lines.get(cls.label(name), "") for name in vars(cls())})

    @staticmethod
    def label(name: str) -> str:
        return name.replace("_", " ").capitalize()


@dataclass
class Summary(Labelled):
    """A turn in five answers."""

    request: str = ""
    investigated: str = ""
    learned: str = ""
    completed: str = ""
    next_steps: str = ""


@dataclass
class Progress(Labelled):
    """The text of a thread."""

    goal: str = ""
    state: str = ""
    open: str = ""
    dropped: str = ""
    commits: str = ""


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
