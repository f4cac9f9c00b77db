"""Codex's transcripts.

A message stands in one of three forms: as an item, as an event, or only as what the model was sent.
The oldest files have a time in their first row alone, and no wrapper around a row.
"""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace

from backtrail.base.json_values import Json, items, mapping, string
from backtrail.hosts.codex import calls
from backtrail.hosts.history import Moment, time_of
from backtrail.hosts.words import LatestWords

_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_HELPERS = ("memory_consolidation", "guardian_review", "compact", {"other": "guardian"})
_ADDED_BY_THE_CLIENT = ("<user_instructions>", "# AGENTS.md instructions", "<skill>")
_FOLDER = re.compile(r"(?s)<environment_context>.*?(?:<cwd>|working directory: )([^<\n]+)")


@dataclass
class _Known:
    """What the rows so far have said."""

    common: Json = field(default_factory=dict)  # to every payload
    branch: str = ""
    remote: str = ""
    commit: str = ""
    headless: bool = False
    has_items: bool = False
    has_events: bool = False  # Its messages are items or events, so what was sent is a repeat.
    copied_at: float | None = None  # This is set while the rows are a fork's copy of its parent.
    began_at: float | None = None  # of a file in the oldest form
    rows: int = 0
    prompts: list[float] = field(default_factory=list)  # the times of those in force


class Reader:
    def __init__(self, bookmark: Json) -> None:
        self._known = _Known(**bookmark)
        self._calls: dict[str, Json] = {}  # that wait for their output
        self._words = LatestWords()
        self._sent: list[Moment] = []  # These prompts count unless an event tells them too.

    def bookmark(self, row: Json) -> Json | None:
        if mapping(row.get("payload")).get("type") != "task_started":
            return None
        return asdict(self._known) | {"remote": ""}  # a URL may hold a password

    def read(self, row: Json) -> Iterator[Moment]:
        known, data, at = self._known, mapping(row.get("payload")), time_of(row)
        if not known.rows and "type" not in row and "id" in row:
            known.began_at = at
            self._begin(row)
        elif row.get("type") == "session_meta" and not known.common.get("session_id"):
            self._begin(data)
            if data.get("forked_from_id") and at is not None:
                yield self._moment(at).named("SessionStart", source="fork")
        elif row.get("type") == "session_meta":
            is_the_parents = data.get("id") != known.common.get(
                "agent_id", known.common["session_id"]
            )
            known.copied_at = at if is_the_parents else None
        elif known.copied_at is not None and self._is_past_the_copy(data, at):
            known.copied_at = None
        if known.began_at is not None:
            data, at = row, known.began_at + known.rows
        known.common["turn_id"] = data.get("turn_id") or known.common.get("turn_id")
        known.rows += 1
        if at is not None and known.copied_at is None:
            yield from self._read_data(data, self._moment(at))

    def finish(self) -> Iterator[Moment]:
        yield from self._flush_sent()
        yield from self._words.last()

    def _is_past_the_copy(self, data: Json, at: float | None) -> bool:
        """The copy is stamped anew, all at once. A UUID of version 7 still tells its age."""
        common = self._known.common
        turn, own = (
            string(data.get("turn_id")),
            string(common.get("agent_id", common["session_id"])),
        )
        if turn[14:15] == own[14:15] == "7":
            return turn > own
        begins_turn = data.get("type") in ("task_started", "user_message") or "role" in data
        return begins_turn and at is not None and at > (self._known.copied_at or 0) + 1

    def _flush_sent(self) -> Iterator[Moment]:
        sent, self._sent = self._sent, []
        for prompt in sent:
            yield from self._message(prompt, True, prompt.payload["prompt"])

    def _read_sent(self, data: Json, now: Moment) -> Iterator[Moment]:
        text = _text_of(data)
        if folder := _FOLDER.match(text):
            self._known.common["cwd"] = self._known.common["cwd"] or folder[1]
        elif data.get("role") == "assistant":
            yield from self._flush_sent()
            yield from self._message(now, False, text)
        elif data.get("role") == "user" and not text.startswith(_ADDED_BY_THE_CLIENT):
            self._sent.append(now.named("UserPromptSubmit", prompt=text))

    def _begin(self, meta: Json) -> None:
        known, git, source = self._known, mapping(meta.get("git")), mapping(meta.get("source"))
        known.common |= {
            "session_id": meta.get("session_id") or meta.get("id"),
            "cwd": meta.get("cwd"),
        }
        if "subagent" in source:
            known.common["agent_id"] = meta.get("id")
        purposes = (meta.get("thread_source"), source.get("subagent"))
        if "internal" in source or any(purpose in _HELPERS for purpose in purposes):
            known.common["is_background"] = True
        known.branch, known.remote = string(git.get("branch")), string(git.get("repository_url"))
        known.commit, known.headless = string(git.get("commit_hash")), meta.get("source") == "exec"

    def _read_data(self, data: Json, now: Moment) -> Iterator[Moment]:
        kind, call_id = string(data.get("type")), string(data.get("call_id"))
        item = mapping(data.get("item"))
        if kind == "user_message" or item.get("type") == "UserMessage":
            self._known.has_events, self._sent = True, []
        elif kind in (*_CALLS, "agent_message", "task_complete", "turn_aborted"):
            yield from self._flush_sent()
        if item:
            yield from self._read_item(item, now)
        elif kind in ("user_message", "agent_message") and not self._known.has_items:
            yield from self._message(now, kind == "user_message", string(data.get("message")))
        elif kind == "message" and not self._known.has_events:
            yield from self._read_sent(data, now)
        elif kind in _CALLS:
            yield from self._words.narration()
            if data.get("name") != "exec":  # a script's commands are items of their own
                self._calls[call_id] = data
        elif kind.endswith("_call_output") and (call := self._calls.pop(call_id, None)):
            if not (self._known.has_items and calls.is_partial(call, data.get("output"))):
                yield replace(now, payload=now.payload | calls.of_call(call, data.get("output")))
        elif kind in ("task_complete", "turn_aborted"):
            yield from self._end_turn(now)
        elif kind == "thread_rolled_back":
            yield from self._rewind(now, data.get("num_turns"))

    def _read_item(self, item: Json, now: Moment) -> Iterator[Moment]:
        kind = item.get("type")
        call = self._calls.pop(string(item.get("id")), {})
        if kind in ("UserMessage", "AgentMessage"):
            self._known.has_items |= kind == "UserMessage"
            yield from self._message(now, kind == "UserMessage", _text_of(item))
        elif kind == "Plan":
            yield now.named("Plan", plan=item.get("text"))
        elif fields := calls.of_item(item, call):
            yield replace(now, payload=now.payload | fields)

    def _message(self, now: Moment, is_users: bool, text: str) -> Iterator[Moment]:
        if is_users:
            yield from self._words.reply()
            self._known.prompts.append(now.at)
            yield now.named("UserPromptSubmit", prompt=text)
        elif text != self._words.text:
            yield from self._words.narration()
            self._words.hold(now, text)

    def _end_turn(self, now: Moment) -> Iterator[Moment]:
        for call in self._calls.values():
            stopped = replace(now, payload=now.payload | calls.of_call(call, ""))
            yield stopped.named("PostToolUseFailure", is_interrupt=True)
        self._calls.clear()
        yield from self._words.reply()

    def _rewind(self, now: Moment, turns: object) -> Iterator[Moment]:
        prompts = self._known.prompts
        if isinstance(turns, int) and turns > 0 and prompts and "agent_id" not in now.payload:
            yield from self._words.reply()
            yield now.named("Rewind", since=prompts[-turns:][0], turn_id=None)
            del prompts[-turns:]

    def _moment(self, at: float) -> Moment:
        known = self._known
        return Moment(
            f"{at}-{known.rows - 1}",
            at,
            dict(known.common),
            branch=known.branch or None,
            headless=known.headless,
            remote=known.remote,
            commit=known.commit,
        )


def _text_of(message: Json) -> str:
    parts = (string(mapping(part).get("text")) for part in items(message.get("content")))
    return "\n".join(filter(None, parts))
