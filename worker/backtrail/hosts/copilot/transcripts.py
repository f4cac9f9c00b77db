"""Copilot CLI's transcripts. They have a row for each hook that ran, with the time that it got."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace

from backtrail.base.json_values import Json, mapping, string
from backtrail.base.uids import stable_uid
from backtrail.hosts import stamps
from backtrail.hosts.copilot import hooks, tools
from backtrail.hosts.history import Moment, time_of
from backtrail.hosts.speakers import CONTINUATION

_FROM_HOOKS = re.compile(
    r'(?:\A|\n\n)(?:Tool "[^"\n]*" \w+\. )?Additional guidance from postToolUse\w* hooks:\n'
)


@dataclass
class _Known:
    """What the rows so far have said."""

    session: str = ""
    folder: str = ""
    branch: str = ""
    commit: str = ""
    headless: bool = False
    stop_reason: str = ""  # This is a hash of what a hook said to make the agent go on.
    turns: dict[str, str] = field(default_factory=dict)  # by subagent; the session's own under ""


class Reader:
    def __init__(self, bookmark: Json) -> None:
        self._known = _Known(**bookmark)
        self._calls: dict[str, Json] = {}  # that wait for their result
        self._hooked: dict[str, str] = {}  # by subagent: the prompt that a hook has just got
        self._prompt: Moment | None = None  # the next row may show that a script gave it

    def bookmark(self, row: Json) -> Json | None:
        is_a_prompt = mapping(row.get("data")).get("hookType") == "userPromptSubmitted"
        is_clean = row.get("type") == "hook.start" and not self._calls and not self._hooked
        return asdict(self._known) if is_a_prompt and is_clean else None

    def read(self, row: Json) -> Iterator[Moment]:
        kind, data, agent = row.get("type"), mapping(row.get("data")), string(row.get("agentId"))
        if kind == "system.message" and not agent:
            self._known.headless = "in non-interactive mode" in string(data.get("content"))[:500]
        yield from self.finish()
        if (at := time_of(row)) is None:
            return
        now = Moment(string(row.get("id")), at, {"agent_id": agent or None})
        if kind in ("session.start", "session.resume"):
            self._begin(data)
        elif (reason := hooks.stop_reason(row)) is not None:
            self._known.stop_reason = reason and stable_uid(reason)
        elif kind == "hook.start":
            self._note_hook(agent, string(data.get("hookType")), mapping(data.get("input")))
        elif kind == "user.message":
            self._prompt = self._read_prompt(agent, data, now)
        else:
            yield from map(self._placed, self._read_work(kind, data, now))

    def finish(self) -> Iterator[Moment]:
        prompt, self._prompt = self._prompt, None
        if prompt:
            yield self._placed(prompt)

    def _begin(self, data: Json) -> None:
        known, context = self._known, mapping(data.get("context"))
        known.session = known.session or string(data.get("sessionId"))
        known.folder = string(context.get("cwd")) or known.folder
        known.branch, known.commit = (
            string(context.get("branch")),
            string(context.get("headCommit")),
        )
        known.turns, self._calls, self._hooked = {}, {}, {}  # no turn outlives its run

    def _note_hook(self, agent: str, kind: str, given: Json) -> None:
        time, prompt = hooks.iso_time(given.get("timestamp")), string(given.get("prompt"))
        if kind == "userPromptSubmitted" and not prompt.startswith(hooks.NOTICE):
            self._known.turns[agent], self._hooked[agent] = stamps.turn_key(time, prompt), prompt
        elif kind in ("postToolUse", "postToolUseFailure"):
            told = (agent, given.get("toolName"), given.get("toolArgs"), None)
            fields = ("agent", "toolName", "arguments", "id")
            if calls := [c for c in self._calls.values() if tuple(map(c.get, fields)) == told]:
                calls[0]["id"] = tools.call_id(time, given.get("toolArgs"))

    def _read_prompt(self, agent: str, data: Json, now: Moment) -> Moment | None:
        is_typed = data.get("source") in (None, "user") and not data.get("isAutopilotContinuation")
        source, text = None if is_typed else "system", string(data.get("content"))
        if agent in self._hooked:
            text = self._hooked.pop(agent)
        elif agent in self._known.turns and not is_typed:  # such as a skill's text
            return None
        elif agent in self._known.turns and data.get("delivery") == "steering":
            now = replace(now, is_queued=True)
        else:
            self._known.turns[agent] = stamps.turn_key(now.id, text)
        if stable_uid(text.strip()) == self._known.stop_reason:
            source, self._known.stop_reason = CONTINUATION, ""
        return now.named("UserPromptSubmit", prompt=text, source=source)

    def _read_work(self, kind: object, data: Json, now: Moment) -> Iterator[Moment]:
        agent, call_id = now.payload["agent_id"] or "", string(data.get("toolCallId"))
        if kind == "assistant.message" and (text := string(data.get("content"))):
            if not data.get("toolRequests") and data.get("phase") != "commentary":
                yield now.named("SubagentStop" if agent else "Stop", last_assistant_message=text)
            elif not agent:
                yield now.named("Narration", last_assistant_message=text)
        elif kind == "tool.execution_start":
            self._calls[call_id] = data | {"agent": agent}
        elif kind == "permission.completed" and call_id in self._calls:
            self._calls[call_id]["feedback"] = mapping(data.get("result")).get("feedback")
        elif kind == "tool.execution_complete" and (call := self._calls.pop(call_id, None)):
            ended = replace(now, payload=now.payload | _payload_of(call, data))
            if call.get("feedback"):  # first, so that what is private in it is known
                yield ended.named("Refusal", prompt=call["feedback"])
            yield ended
        elif kind == "abort":
            for call_id in [key for key, call in self._calls.items() if call["agent"] == agent]:
                stopped = _payload_of(self._calls.pop(call_id), {}) | {"is_interrupt": True}
                yield replace(now, payload=now.payload | stopped)
        elif kind == "session.compaction_complete" and not agent:
            yield now.named("PostCompact", compact_summary=data.get("summaryContent"))

    def _placed(self, now: Moment) -> Moment:
        known = self._known
        turn = known.turns.get(now.payload["agent_id"] or "")
        payload = now.payload | {
            "session_id": known.session,
            "cwd": known.folder,
            "prompt_id": turn,
        }
        where: Json = {"branch": known.branch or None, "commit": known.commit}
        return replace(now, payload=payload, headless=known.headless, **where)


def _payload_of(call: Json, end: Json) -> Json:
    result, failure = mapping(end.get("result")), mapping(end.get("error"))
    text = _FROM_HOOKS.split(string(result.get("content")))[0]
    error = None if end.get("success") else _FROM_HOOKS.split(string(failure.get("message")))[0]
    name, diff = string(call.get("toolName")), string(result.get("detailedContent"))
    return tools.shared_call(name, call.get("arguments"), text, error, diff) | {
        "tool_use_id": call.get("id") or call.get("toolCallId"),
        "is_declined": failure.get("code") in ("denied", "rejected"),
    }
