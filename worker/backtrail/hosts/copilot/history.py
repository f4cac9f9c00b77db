"""Copilot CLI's transcripts.

They have a row for each hook that ran, with the time that it got. A subagent's rows are in its
session's file.
"""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace

from backtrail.base.json_values import Json, mapping, string
from backtrail.base.uids import stable_uid
from backtrail.hosts import moments, speakers, stamps
from backtrail.hosts.copilot.host import call_id, iso_time, stop_reason, tool_use
from backtrail.hosts.history import History, Reader, ReaderState, time_of
from backtrail.hosts.moments import Happening, Moment, Prompt, ToolUse

_FIRST_ROW = re.compile(r'\{"type": ?"session\.start"')
_FROM_HOOKS = re.compile(
    r'(?:\A|\n\n)(?:Tool "[^"\n]*" \w+\. )?Additional guidance from postToolUse\w* hooks:\n'
)


class CopilotHistory(History):
    subfolders = ("session-state",)
    file_patterns = ("events.jsonl",)

    def recognises(self, first_lines: str) -> bool:
        return bool(_FIRST_ROW.match(first_lines))

    def reader(self, bookmark: Json) -> Reader:
        return CopilotReader(bookmark)


@dataclass
class _State(ReaderState):
    stop_reason: str = ""  # This is a hash of what a hook said to make the agent go on.
    turns: dict[str, str] = field(default_factory=dict)  # by subagent; the session's own under ""


@dataclass
class _RunningCall:
    subagent: str
    name: str
    arguments: object
    id: str  # the transcript's own, until the row of its hook shows the one that we gave it
    was_hooked: bool = False
    feedback: str = ""  # why the user declined it


class CopilotReader(Reader):
    def __init__(self, bookmark: Json) -> None:
        super().__init__()
        self._state = _State(**bookmark)
        self._calls: dict[str, _RunningCall] = {}
        self._hooked: dict[str, str] = {}  # by subagent: the prompt that a hook has just got
        self._prompt: Moment | None = None  # The next row may show that a script gave it.

    def bookmark(self, row: Json) -> Json | None:
        is_a_prompt = mapping(row.get("data")).get("hookType") == "userPromptSubmitted"
        is_clean = row.get("type") == "hook.start" and not self._calls and not self._hooked
        return asdict(self._state) if is_a_prompt and is_clean else None

    def read(self, row: Json) -> Iterator[Moment]:
        kind, data, agent = row.get("type"), mapping(row.get("data")), string(row.get("agentId"))
        if kind == "system.message" and not agent:
            self._state.headless = "in non-interactive mode" in string(data.get("content"))[:500]
        yield from self.finish()
        if (at := time_of(row)) is None:
            return
        now = Moment(string(row.get("id")), at, subagent=agent)
        if kind in ("session.start", "session.resume"):
            self._begin(data)
        elif (reason := stop_reason(row)) is not None:
            self._state.stop_reason = reason and stable_uid(reason)
        elif kind == "hook.start":
            self._note_hook(agent, string(data.get("hookType")), mapping(data.get("input")))
        elif kind == "user.message":
            self._prompt = self._read_prompt(data, now)
        else:
            yield from map(self._placed(now).of, self._read_work(kind, data, agent))

    def finish(self) -> Iterator[Moment]:
        prompt, self._prompt = self._prompt, None
        if prompt:
            yield self._placed(prompt)

    def _begin(self, data: Json) -> None:
        state, context = self._state, mapping(data.get("context"))
        state.session = state.session or string(data.get("sessionId"))
        state.cwd = string(context.get("cwd")) or state.cwd
        state.branch = string(context.get("branch"))
        state.commit = string(context.get("headCommit"))
        state.turns, self._calls, self._hooked = {}, {}, {}  # No turn outlives its run.

    def _note_hook(self, agent: str, kind: str, given: Json) -> None:
        time, prompt = iso_time(given.get("timestamp")), string(given.get("prompt"))
        if kind == "userPromptSubmitted" and not speakers.is_a_client_note("copilot", prompt):
            self._state.turns[agent] = stamps.turn_key(time, prompt)
            self._hooked[agent] = prompt
        elif kind in ("postToolUse", "postToolUseFailure"):
            told = agent, given.get("toolName"), given.get("toolArgs")
            for call in self._calls.values():
                if not call.was_hooked and (call.subagent, call.name, call.arguments) == told:
                    call.id, call.was_hooked = call_id(time, call.arguments), True
                    break

    def _read_prompt(self, data: Json, now: Moment) -> Moment | None:
        agent, state = now.subagent, self._state
        is_typed = data.get("source") in (None, "user") and not data.get("isAutopilotContinuation")
        prompt = Prompt(string(data.get("content")), None if is_typed else "client")
        if agent in self._hooked:
            prompt.text = self._hooked.pop(agent)
        elif agent in state.turns and not is_typed:  # such as a skill's text
            return None
        elif agent in state.turns and data.get("delivery") == "steering":
            prompt.is_queued = True
        else:
            state.turns[agent] = stamps.turn_key(now.id, prompt.text)
        if stable_uid(prompt.text.strip()) == state.stop_reason:
            prompt.sender, state.stop_reason = "hook", ""
        return now.of(prompt)

    def _read_work(self, kind: object, data: Json, agent: str) -> Iterator[Happening]:
        key = string(data.get("toolCallId"))
        if kind == "assistant.message" and (text := string(data.get("content"))):
            if not data.get("toolRequests") and data.get("phase") != "commentary":
                yield moments.Reply(text)
            elif not agent:
                yield moments.Narration(text)
        elif kind == "tool.execution_start":
            name = string(data.get("toolName"))
            self._calls[key] = _RunningCall(agent, name, data.get("arguments"), key)
        elif kind == "permission.completed" and key in self._calls:
            self._calls[key].feedback = string(mapping(data.get("result")).get("feedback"))
        elif kind == "tool.execution_complete" and (call := self._calls.pop(key, None)):
            if call.feedback:
                yield moments.RefusalReason(call.feedback, _use_of(call, data))
            yield _use_of(call, data)
        elif kind == "abort":
            for key in [key for key, call in self._calls.items() if call.subagent == agent]:
                yield _use_of(self._calls.pop(key), {}).stopped(is_interrupted=True)
        elif kind == "session.compaction_complete" and not agent:
            yield moments.Compacted(string(data.get("summaryContent")))

    def _placed(self, now: Moment) -> Moment:
        turn = self._state.turns.get(now.subagent, "")
        placed = self._state.moment(now.id, now.at)
        return replace(placed, what=now.what, turn=turn, subagent=now.subagent)


def _use_of(call: _RunningCall, end: Json) -> ToolUse:
    result, failure = mapping(end.get("result")), mapping(end.get("error"))
    text = _FROM_HOOKS.split(string(result.get("content")))[0]
    error = None if end.get("success") else _FROM_HOOKS.split(string(failure.get("message")))[0]
    use = tool_use(call.name, call.id, call.arguments, text, error)
    if use.tool == "Edit":
        use.details = {"diff": result.get("detailedContent")}
    return use.stopped(is_declined=failure.get("code") in ("denied", "rejected"))
