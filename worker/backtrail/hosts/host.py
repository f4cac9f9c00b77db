"""What Backtrail needs of a client. The defaults read the hook format that most clients share."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from backtrail.base.errors import BadInput
from backtrail.base.home import Home
from backtrail.base.json_values import Json, string, strings_in
from backtrail.base.place import Place, locate
from backtrail.base.prose import gist
from backtrail.base.text import TITLE_LENGTH, ends, headline
from backtrail.base.uids import stable_uid
from backtrail.events.call import Call, Outcome
from backtrail.events.event import Action, Entry, Envelope, Event
from backtrail.hosts import tool_entries
from backtrail.hosts.calls import ToolUse, any_tool
from backtrail.privacy.cleaning import clean
from backtrail.privacy.redact import redact, storable
from backtrail.privacy.spans import has_private

if TYPE_CHECKING:
    from backtrail.hosts.history import History
    from backtrail.hosts.installer import Installer

MESSAGE_LIMIT = 16_000

Describer = Callable[[ToolUse], Call]

_ACTIONS: dict[str, Action] = {
    "SessionStart": "start",
    "SubagentStart": "subagent_start",
    "UserPromptSubmit": "prompt",
    "PostToolUse": "tool",
    "PostToolUseFailure": "tool",
    "PreCompact": "compacting",
    "PostCompact": "compacted",
    "Stop": "reply",
    "StopFailure": "reply",
    "SubagentStop": "reply",
    "SessionEnd": "end",
}
_NOTICES = (
    "<task-notification>",
    "<local-command-",
    "<command-name>",
    "<system-reminder>",
    "[Request interrupted",
)


@dataclass(frozen=True)
class Circumstances:
    """What a payload does not say of itself."""

    id: str
    at: float
    folder: str = ""  # in which the client was opened
    client_pid: int | None = None
    headless: bool = False
    hooks_folder: str = "/"  # where the hook ran, which stands in if no folder is named
    place: Place | None = None  # for an event of the past, when git stood elsewhere


class Host(ABC):
    name: ClassVar[str]  # as it is stored, and as `install --agent` and `import` take it
    title: ClassVar[str]
    describers: ClassVar[Mapping[str, Describer]]
    most_context_tokens: ClassVar[int]
    # Where it puts worktrees: inside a repository's `root`, or elsewhere under its `name`.
    worktree_patterns: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def read_hook(
        self, home: Home, envelope: Envelope, payload: Json
    ) -> tuple[Circumstances, Json]:
        """With what the client left out of the payload, but can be found while the hook runs."""

    @property
    @abstractmethod
    def history(self) -> History:
        """Loaded on first use, as is `installer`, since a hook needs neither."""

    @property
    @abstractmethod
    def installer(self) -> Installer: ...

    def recognises(self, payload: Json) -> bool:
        """Whether the payload is its own, though it came through another client's hooks."""
        return False

    def advice(self, home: Home, env: Mapping[str, str]) -> str | None:
        """For the user, once, at a session's start."""
        return None

    def answer(self, event_name: str, context: str = "", message: str = "") -> bytes:
        """A hook's output: `context` for the model, and `message` for the user."""
        answer: Json = {"systemMessage": message} if message else {}
        if context:
            answer["hookSpecificOutput"] = {
                "hookEventName": event_name,
                "additionalContext": context,
            }
        return json.dumps(answer).encode() if answer else b""

    def to_event(self, given: Circumstances, payload: Json) -> Event:
        name, session = _id(payload, "hook_event_name"), _id(payload, "session_id")
        if name not in _ACTIONS:
            raise BadInput("the hook's input named no event that Backtrail knows")
        if not session:
            raise BadInput("the hook's input had no session_id")
        cwd = storable(string(payload.get("cwd")))
        event = Event(
            id=given.id,
            at=given.at,
            action=_ACTIONS[name],
            agent=self.name,
            session=session,
            place=given.place or locate(given.folder or cwd or given.hooks_folder),
            folder=given.folder or cwd,
            cwd=cwd,
            turn=_id(payload, "prompt_id") or _id(payload, "turn_id"),
            subagent=_id(payload, "agent_id"),
            cause=_id(payload, "source") or _id(payload, "reason"),
            client_pid=given.client_pid,
            headless=given.headless,
            private=any(map(has_private, strings_in(payload))),
        )
        if event.action == "prompt" and event.subagent:  # its task, passed off as a user's prompt
            event.action = "subagent_task"
        elif event.action == "prompt" and _is_notice(string(payload.get("prompt"))):
            event.action = "notice"
        if event.action == "tool":
            use = tool_entries.tool_use(payload, event.place, failed=name != "PostToolUse")
            event.fetched, event.entry = tool_entries.fetched_ids(use), self._call_entry(use)
        else:
            event.entry = self._message_entry(name, payload, event)
        if entry := event.entry:
            # From the host's own ids, so that a replay or an import finds the record again.
            call = _id(payload, "tool_use_id")
            host_id = call or (event.turn if entry.kind != "tool" else None) or event.id
            content = None if call else entry.text
            entry.uid = stable_uid(self.name, session, entry.kind, event.subagent, host_id, content)
        return event

    def typed_text(self, prompt: str) -> str:
        """Without what the client has put around it."""
        return prompt

    def outcome_of(self, error: str) -> Outcome:
        return "failed"

    def _call_entry(self, use: ToolUse) -> Entry | None:
        if tool_entries.is_our_own(use):  # its result is memory already
            return None
        call = self.describers.get(use.tool, any_tool)(use)
        if use.error is not None:
            error = clean(use.error)
            call = replace(call, output=error, outcome=self.outcome_of(error), diffs=[], tasks=[])
        return tool_entries.entry_of(use, call)

    def _message_entry(self, name: str, payload: Json, event: Event) -> Entry | None:
        if event.action == "prompt":
            text = self.typed_text(_message(payload.get("prompt")))
            return Entry("prompt", headline(text), text, origin="user") if text else None
        if name == "PostCompact":
            text = _message(payload.get("compact_summary"))
            text = text.rpartition("<summary>")[2].replace("</summary>", "").strip()
            title = headline(f"Compaction summary: {text}")
            return Entry("reply", title, text, tool="compaction") if text else None
        if name == "StopFailure":
            text = f"The turn was cut short by an API error ({_id(payload, 'error') or 'unknown'})."
            return Entry("reply", text, text, failed=True)
        is_compaction = name == "SubagentStop" and payload.get("agent_type") == ""
        if event.action == "reply" and not is_compaction:
            text = _message(payload.get("last_assistant_message"))
            return Entry("reply", gist(text, TITLE_LENGTH), text) if text else None
        return None


def process_id(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() else None


def _is_notice(prompt: str) -> bool:
    """A reminder may also stand in front of what a person typed."""
    prompt = prompt.lstrip()
    if prompt.startswith("<system-reminder>"):
        prompt = prompt.rpartition("</system-reminder>")[2].lstrip()
        return not prompt or prompt.startswith(_NOTICES)
    return prompt.startswith(_NOTICES)


def _message(value: object) -> str:
    return ends(clean(value).strip(), MESSAGE_LIMIT)


def _id(payload: Json, key: str) -> str | None:
    return redact(string(payload.get(key)))[:200] or None
