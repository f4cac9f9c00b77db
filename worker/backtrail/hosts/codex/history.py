"""Codex's transcripts.

A message stands in one of three forms: as an item, as an event, or only as what the model was sent.
A call stands as an item, or else as a call and its output. The oldest files have a time in their
first row alone, and no wrapper around a row.
"""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote

from backtrail.base.errors import BadInput
from backtrail.base.json_values import Json, integer, items, mapping, parsed, string
from backtrail.hosts import moments, speakers
from backtrail.hosts.codex.host import ERROR_PATTERNS, is_a_failed_patch
from backtrail.hosts.history import History, Reader, ReaderState, time_of, unpacked_lines
from backtrail.hosts.moments import Moment, ToolUse

_ROW = re.compile(r'"type": ?"(?:session_meta|event_msg|response_item)"|"record_type": ?"state"')
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_HELPERS = ("memory_consolidation", "guardian_review", "compact", {"other": "guardian"})
_FOLDER = re.compile(r"(?s)<environment_context>.*?(?:<cwd>|working directory: )([^<\n]+)")
_OUTPUT_HEADER = re.compile(r"(?s)(?:Chunk ID|Exit code|Wall time):.*?Output:\n")
_EXIT_CODE = re.compile(r'(?:exited with code|Exit code:|"exit_code":) ?(\d+)')


class CodexHistory(History):
    subfolders = ("sessions", "archived_sessions")

    def recognises(self, first_lines: str) -> bool:
        return bool(_ROW.search(first_lines))

    def is_a_subagents(self, path: Path) -> bool:
        return "subagent" in mapping(mapping(_first_row(path).get("payload")).get("source"))

    def start_time(self, path: Path) -> float | None:
        """A fork begins after its parent, though the parent's file may have changed since."""
        return time_of(_first_row(path))

    def reader(self, bookmark: Json) -> Reader:
        return CodexReader(bookmark)


def _first_row(path: Path) -> Json:
    if path.name.startswith("rollout-"):
        with suppress(OSError, BadInput), path.open(encoding="utf-8", errors="replace") as file:
            lines = unpacked_lines(path) if path.suffix == ".zst" else file
            return mapping(parsed(next(lines, "")))
    return {}


@dataclass
class _State(ReaderState):
    has_items: bool = False
    has_events: bool = False  # Its messages are items or events, so what was sent is a repeat.
    copied_at: float | None = None  # This is set while the rows are a fork's copy of its parent.
    began_at: float | None = None  # This is set for a file in the oldest form.
    rows: int = 0
    prompts: list[float] = field(default_factory=list)  # the times of those in force


class CodexReader(Reader):
    def __init__(self, bookmark: Json) -> None:
        super().__init__()
        self._state = _State(**bookmark)
        self._calls: dict[str, Json] = {}  # These wait for their output.
        self._sent: list[tuple[Moment, str]] = []  # These prompts count unless an event has them.

    def bookmark(self, row: Json) -> Json | None:
        if mapping(row.get("payload")).get("type") != "task_started":
            return None
        return asdict(self._state) | {"remote": ""}  # A URL may hold a password.

    def read(self, row: Json) -> Iterator[Moment]:
        state, data, at = self._state, mapping(row.get("payload")), time_of(row)
        if not state.rows and "type" not in row and "id" in row:
            state.began_at = at
            self._begin(row)
        elif row.get("type") == "session_meta" and not state.session:
            self._begin(data)
            if data.get("forked_from_id") and at is not None:
                yield self._moment(at).of(moments.SessionStart("fork"))
        elif row.get("type") == "session_meta":
            is_the_parents = data.get("id") != (state.subagent or state.session)
            state.copied_at = at if is_the_parents else None
        elif state.copied_at is not None and self._is_past_the_copy(data, at):
            state.copied_at = None
        if state.began_at is not None:
            data, at = row, state.began_at + state.rows
        state.turn = string(data.get("turn_id")) or state.turn
        state.rows += 1
        if at is not None and state.copied_at is None:
            yield from self._read_data(data, self._moment(at))

    def finish(self) -> Iterator[Moment]:
        yield from self._flush_sent()
        yield from super().finish()

    def _begin(self, meta: Json) -> None:
        state, git, source = self._state, mapping(meta.get("git")), mapping(meta.get("source"))
        state.session = string(meta.get("session_id") or meta.get("id"))
        state.subagent = string(meta.get("id")) if "subagent" in source else ""
        state.cwd = string(meta.get("cwd"))
        state.branch = string(git.get("branch"))
        state.remote = string(git.get("repository_url"))
        state.commit = string(git.get("commit_hash"))
        state.headless = meta.get("source") == "exec"
        purposes = (meta.get("thread_source"), source.get("subagent"))
        state.is_background = "internal" in source or any(one in _HELPERS for one in purposes)

    def _is_past_the_copy(self, data: Json, at: float | None) -> bool:
        """The copy is stamped anew, all at once. A UUID of version 7 still tells its age."""
        turn, own = string(data.get("turn_id")), self._state.subagent or self._state.session
        if turn[14:15] == own[14:15] == "7":
            return turn > own
        begins_turn = data.get("type") in ("task_started", "user_message") or "role" in data
        return begins_turn and at is not None and at > (self._state.copied_at or 0) + 1

    def _read_data(self, data: Json, now: Moment) -> Iterator[Moment]:
        kind, call_id = string(data.get("type")), string(data.get("call_id"))
        item, state = mapping(data.get("item")), self._state
        if kind == "user_message" or item.get("type") == "UserMessage":
            state.has_events, self._sent = True, []
        elif kind in (*_CALLS, "agent_message", "task_complete", "turn_aborted"):
            yield from self._flush_sent()
        if item:
            yield from self._read_item(item, now)
        elif kind == "user_message" and not state.has_items:
            yield from self._prompt(now, string(data.get("message")))
        elif kind == "agent_message" and not state.has_items:
            yield from self._agents_words(now, string(data.get("message")))
        elif kind == "message" and not state.has_events:
            yield from self._read_sent(data, now)
        elif kind in _CALLS:
            yield from self._words.as_narration()
            if data.get("name") != "exec":  # A script's commands are items of their own.
                self._calls[call_id] = data
        elif kind.endswith("_call_output") and (call := self._calls.pop(call_id, None)):
            if not (state.has_items and _is_partial(call, data.get("output"))):
                yield now.of(_use_of_call(call, data.get("output")))
        elif kind in ("task_complete", "turn_aborted"):
            yield from self._end_turn(now)
        elif kind == "thread_rolled_back":
            yield from self._rewind(now, integer(data.get("num_turns")) or 0)

    def _read_item(self, item: Json, now: Moment) -> Iterator[Moment]:
        kind, call = item.get("type"), self._calls.pop(string(item.get("id")), {})
        if kind == "UserMessage":
            self._state.has_items = True
            yield from self._prompt(now, _text_of(item))
        elif kind == "AgentMessage":
            yield from self._agents_words(now, _text_of(item))
        elif kind == "HookPrompt":  # A hook has made the turn go on after its reply.
            yield from self._words.as_reply()
        elif kind == "Plan":
            yield now.of(moments.ProposedPlan(string(item.get("text"))))
        elif use := _use_of_item(item, call):
            yield now.of(use)

    def _read_sent(self, data: Json, now: Moment) -> Iterator[Moment]:
        text = _text_of(data)
        if folder := _FOLDER.match(text):
            self._state.cwd = self._state.cwd or folder[1]
        elif data.get("role") == "assistant":
            yield from self._flush_sent()
            yield from self._agents_words(now, text)
        elif data.get("role") == "user" and not speakers.is_a_client_note("codex", text):
            self._sent.append((now, text))

    def _flush_sent(self) -> Iterator[Moment]:
        sent, self._sent = self._sent, []
        for then, text in sent:
            yield from self._prompt(then, text)

    def _prompt(self, now: Moment, text: str) -> Iterator[Moment]:
        yield from self._words.as_reply()
        self._state.prompts.append(now.at)
        yield now.of(moments.Prompt(text))

    def _agents_words(self, now: Moment, text: str) -> Iterator[Moment]:
        if text != self._words.text:
            yield from self._words.as_narration()
            self._words.hold(now, text)

    def _end_turn(self, now: Moment) -> Iterator[Moment]:
        for call in self._calls.values():
            yield now.of(replace(_use_of_call(call, ""), outcome="interrupted"))
        self._calls.clear()
        yield from self._words.as_reply()

    def _rewind(self, now: Moment, turns: int) -> Iterator[Moment]:
        prompts = self._state.prompts
        if turns > 0 and prompts and not now.subagent:
            yield from self._words.as_reply()
            yield replace(now, what=moments.Rewind(prompts[-turns:][0]), turn="")
            del prompts[-turns:]

    def _moment(self, at: float) -> Moment:
        return self._state.moment(f"{at}-{self._state.rows - 1}", at)


def _use_of_item(item: Json, call: Json) -> ToolUse | None:
    """Read a finished call. `call` is what the model asked for, and is empty if a script did."""
    kind, call_id = item.get("type"), string(item.get("id"))
    if kind == "CommandExecution":
        given = {"command": _command(item.get("command"))}
        use = ToolUse("Bash", call_id, given, item.get("aggregated_output"))
        use.exit_code, use.folder = integer(item.get("exit_code")), _folder(item.get("cwd"))
    elif kind == "FileChange":
        patch = call.get("input") or _as_patch(mapping(item.get("changes")))
        use = ToolUse("apply_patch", call_id, {"command": patch}, item.get("stderr"))
    elif kind == "McpToolCall":
        name = f"mcp__{item.get('server')}__{item.get('tool')}"
        use = ToolUse(name, call_id, mapping(item.get("arguments")), item.get("result"))
    else:
        return None
    if item.get("status") in ("failed", "declined") or is_a_failed_patch(use):
        use.outcome = "failed"
    return use.stopped(is_declined=item.get("status") == "declined" and kind != "McpToolCall")


def _use_of_call(call: Json, output: object) -> ToolUse:
    name, whole = string(call.get("name")), string(output)
    given = mapping(call.get("action")) or mapping(parsed(call.get("arguments")))
    given = given or {"command": call.get("input")}
    folder = ""
    if name in ("", "shell", "shell_command", "exec_command"):
        folder = string(given.get("workdir"))
        name, given = "Bash", {"command": _command(given.get("cmd") or given.get("command"))}
    elif namespace := string(call.get("namespace")):
        name = f"{namespace}__{name}"
    text = string(mapping(parsed(whole)).get("output")) or _OUTPUT_HEADER.sub("", whole, count=1)
    use = ToolUse(name, string(call.get("call_id")), given, text or output, folder=folder)
    if status := _EXIT_CODE.search(whole[:300] + whole[-200:]):
        use.exit_code = int(status[1])
    was_stopped = any(re.match(pattern, text) for pattern in ERROR_PATTERNS.values())
    if use.exit_code or was_stopped or is_a_failed_patch(use):
        use.outcome = "failed"
    return use


def _is_partial(call: Json, output: object) -> bool:
    """Whether this is a piece of a slow command's output. The item that follows has the whole."""
    is_running = "Process running with session ID" in string(output).partition("Output:")[0]
    return is_running or call.get("name") == "write_stdin"


def _as_patch(changes: Json) -> str:
    pieces = []
    for path, change in zip(changes, map(mapping, changes.values())):
        added = "\n".join(f"+{line}" for line in string(change.get("content")).splitlines())
        body = added if change.get("type") == "add" else string(change.get("unified_diff"))
        pieces.append(f"*** Update File: {path}\n{body}")
    return "\n".join(pieces)


def _command(given: object) -> str:
    words = list(map(str, items(given)))
    if (len(words) == 3 and words[1] in ("-lc", "-c")) or words[-2:-1] == ["-Command"]:
        return words[-1]
    return string(given) or shlex.join(words)


def _folder(given: object) -> str:
    """Return the path of a folder that may be given as a `file:` URL."""
    url = re.match(r"file:(?:///(?=[A-Za-z]:)|//(?=/))?(.*)", string(given))
    return unquote(url[1]) if url else string(given)


def _text_of(message: Json) -> str:
    parts = (string(mapping(part).get("text")) for part in items(message.get("content")))
    return "\n".join(filter(None, parts))
