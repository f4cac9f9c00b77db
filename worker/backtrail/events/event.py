"""An event is one thing that happened in a session, redacted and cut. The spool holds events.

A spool can outlive the version that wrote it, so a new field needs a default.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Literal, TypeVar

from backtrail.base.errors import BadInput
from backtrail.base.json_values import Json
from backtrail.base.place import Place
from backtrail.base.rendezvous import MOST_BYTES
from backtrail.events.call import Call, Diff

Action = Literal[
    "start",
    "subagent_start",
    "subagent_task",  # a message from the agent that started it
    "prompt",  # `EventEntry.origin` says whose
    "notice",  # the host woke the agent by itself
    "pending",  # a call that is yet to run, which is never stored
    "tool",
    "aside",  # what the agent says within a turn
    "remark",  # what the user says to a call
    "rewind",
    "reply",
    "compacting",
    "compacted",
    "end",
]
# What a message is, if it neither begins a turn nor ends it.
Role = Literal[
    "narration",  # a reply: what the agent said between its calls
    "plan",  # a reply: what it proposed, with the user's verdict
    "refusal",  # a prompt: why the user declined a call or a plan
    "answer",  # a prompt: the user's decision on the agent's question
    "rewind",  # a reply: it supersedes what the user took back
]
Origin = Literal["user", "agent", "outside"]
T = TypeVar("T", "Event", "EventEntry", "FileUse", Place)


@dataclass(frozen=True)
class Envelope:
    """What the hook adds to a payload: an id and a time, given once, and the client's variables."""

    id: str
    at: float
    env: dict[str, str]


@dataclass
class FileUse:
    path: str
    changed: bool = False
    fingerprint: str | None = None
    signature: str | None = None  # see repo/signatures.py

    def to_json(self) -> Json:
        return dict(vars(self))

    @staticmethod
    def from_json(data: Json) -> FileUse:
        # Before 0.3, a signature was written under this key.
        return _build(FileUse, {"signature": data.get("sighting"), **data})


@dataclass
class EventEntry:
    """The part of an event that becomes a verbatim record."""

    kind: Literal["prompt", "reply", "tool"]
    title: str
    text: str
    uid: str = ""
    origin: Origin = "agent"
    tool: str | None = None
    failed: bool = False
    files: list[FileUse] = field(default_factory=list)
    call: Call | None = None  # of which `text` is the rendering
    role: Role | None = None

    def map_text(self, change: Callable[[str], str]) -> EventEntry:
        call = self.call and self.call.map_text(change)
        files = [replace(use, path=change(use.path)) for use in self.files]
        text = call.text if call else change(self.text)
        return replace(self, title=change(self.title), text=text, call=call, files=files)


@dataclass
class Event:
    id: str
    at: float
    action: Action
    agent: str
    session: str
    place: Place
    folder: str = ""  # where the agent was opened; if the host did not say, `place` is a guess
    cwd: str = ""  # where it stands now
    turn: str | None = None  # the host's id for the prompt
    subagent: str | None = None
    cause: str | None = None  # why the session started or ended
    client_pid: int | None = None
    headless: bool = False
    private: bool = False  # the payload had a private span
    entry: EventEntry | None = None
    fetched: list[int] = field(default_factory=list)  # records that the agent read in full
    transcript: str = ""  # its path
    is_background: bool = False  # another tool runs the session for its own ends
    undoes_since: float | None = None  # of a rewind: the time of the first prompt taken back
    begins_turn: bool = False  # A transcript shows that this prompt did, whatever its turn's id.
    is_disabled: bool = False  # The client runs under BACKTRAIL_DISABLE.
    account: str = ""  # This is the folder of the Claude sign-in, unless it is the usual one.
    goes_on: bool = False  # This reply does not end its turn.
    # A field that is not compared is never written either.
    # These are for triggers alone. The pending call is not redacted.
    can_go_on: bool = field(default=False, compare=False)  # Our answer can continue the turn.
    pending: Call | None = field(default=None, repr=False, compare=False)
    whole_diffs: list[Diff] = field(default_factory=list, repr=False, compare=False)
    # These are for the gate alone. They are not redacted, so they are never written.
    private_words: set[str] = field(default_factory=set, repr=False, compare=False)
    secrets: set[str] = field(default_factory=set, repr=False, compare=False)
    arguments: list[str] = field(default_factory=list, repr=False, compare=False)
    # The client itself calls the tool by these names.
    tool_aliases: list[str] = field(default_factory=list, compare=False)

    def dumps(self) -> str:
        written = {one.name for one in fields(self) if one.compare}
        data = {name: value for name, value in asdict(self).items() if name in written}
        if self.entry:
            data["entry"]["call"] = self.entry.call and self.entry.call.pack()
        return json.dumps(data)

    @staticmethod
    def loads(text: bytes) -> Event:
        data = json.loads(text)
        if entry := data.get("entry"):
            entry["files"] = [FileUse.from_json(use) for use in entry["files"]]
            entry["call"] = entry.get("call") and Call.unpack(entry["call"], entry["text"])
            data["entry"] = _build(EventEntry, entry)
        return _build(Event, {**data, "place": _build(Place, data["place"])})


def open_envelope(body: bytes) -> tuple[Envelope, Json]:
    """Split what a hook sends into its envelope and the host's payload."""
    if len(body) > MOST_BYTES:
        raise BadInput(f"the hook's input was larger than {MOST_BYTES >> 20} MB")
    head, _, data = body.partition(b"\0\0")
    try:
        env = dict(os.fsdecode(pair).split("=", 1) for pair in head.split(b"\0"))
        envelope = Envelope(env.pop("id"), float(env.pop("at")), env)
        payload = json.loads(data.decode("utf-8-sig", "replace"), strict=False)
    except RecursionError:
        raise BadInput("the hook's input was nested too deeply") from None
    except (ValueError, KeyError):
        raise BadInput("the hook's input was cut short, or was not valid JSON") from None
    if not isinstance(payload, dict):
        raise BadInput("the hook's input was not a JSON object")
    return envelope, payload


def _build(cls: type[T], data: Json) -> T:
    return cls(**{f.name: data[f.name] for f in fields(cls) if f.name in data})
