"""What Backtrail needs of a client. The defaults read the hook format that most clients share."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from backtrail.base.errors import BadInput
from backtrail.base.home import Home
from backtrail.base.json_values import Json, string, strings_in
from backtrail.base.place import Place, locate
from backtrail.base.prose import gist
from backtrail.base.system.paths import is_absolute
from backtrail.base.text import TITLE_LENGTH, ends, headline
from backtrail.base.typed import PLAN_OPENING
from backtrail.base.uids import stable_uid
from backtrail.events.call import Call, Outcome
from backtrail.events.event import Action, Entry, Envelope, Event
from backtrail.events.masks import private_words
from backtrail.hosts import speakers, talk, tool_entries
from backtrail.hosts.calls import ToolUse, any_tool
from backtrail.privacy.cleaning import clean
from backtrail.privacy.redact import redact, secrets_in, storable
from backtrail.privacy.spans import has_private

if TYPE_CHECKING:
    from backtrail.hosts.history import History
    from backtrail.hosts.installer import Installer

Describer = Callable[[ToolUse], Call]

ACTIONS: dict[str, Action] = {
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
    # Only in transcripts.
    "Narration": "aside",
    "Plan": "aside",
    "Refusal": "remark",
    "Rewind": "rewind",
}


class Uneventful(Exception):
    """The client ran a hook, though nothing happened that is kept."""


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
    tool_names: ClassVar[Mapping[str, str]] = {}  # from its own names to those that are stored
    instruction_files: ClassVar[tuple[str, ...]] = ()  # of a project, which it loads by itself
    # Where it puts worktrees: inside a repository's `root`, or elsewhere under its `name`.
    worktree_patterns: ClassVar[tuple[str, ...]] = ()
    events_without_context: ClassVar[tuple[str, ...]] = ()  # whose answer no model gets
    shows_messages: ClassVar[bool] = True  # to the user, at a session's start
    shows_line_after_reply: ClassVar[bool] = False  # so the start line waits for the first
    # Of its transcripts in the history's folders, if other things lie there that are not to import.
    transcript_patterns: ClassVar[tuple[str, ...]] = ()
    tells_replies: ClassVar[bool] = True  # else the listener waits for them in the transcript
    briefs_with_prompt: ClassVar[bool] = False  # the briefing waits for the first prompt's hook

    @abstractmethod
    def read_hook(
        self, home: Home, envelope: Envelope, payload: Json
    ) -> tuple[Circumstances, Json]:
        """The payload in the shared format, with what it lacks but can be found while hooks run.

        It may raise `Uneventful`.
        """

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

    def first_bookmark(self, transcript: Path) -> Json:
        """What a reader needs at the file's start, and only the file's place tells."""
        return {}

    def loaded_instruction_files(self, worktree: str) -> list[str]:
        """The paths, relative to the checkout, of the instructions that a session there loads."""
        return list(self.instruction_files)

    def own_notes_folders(self) -> str | None:
        """A glob of the folders in which it keeps a memory of its own."""
        return None

    def own_notes(self, root: str, transcript: str) -> dict[Path, str]:
        """The files of its own memory that the model is told of, each with what is loaded."""
        return {}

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
        if name not in ACTIONS:
            raise BadInput("the hook's input named no event that Backtrail knows")
        if not session:
            raise BadInput("the hook's input had no session_id")
        cwd = storable(string(payload.get("cwd")))
        event = Event(
            id=given.id,
            at=given.at,
            action=ACTIONS[name],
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
            transcript=_transcript(payload),
            undoes_since=since if isinstance(since := payload.get("since"), float) else None,
        )
        if event.private:
            is_typed = event.action in ("prompt", "remark")
            event.private_words = private_words(strings_in(payload), is_typed)
        for field in ("prompt", "last_assistant_message", "compact_summary"):
            event.secrets |= secrets_in(string(payload.get(field)))
        if event.action == "prompt" and event.subagent:  # its task, passed off as a user's prompt
            event.action = "subagent_task"
        if event.action == "prompt":
            self._read_prompt(payload, event)
        elif event.action in ("tool", "remark"):
            self._read_call(name, payload, event)
        elif entry := self._message_entry(name, payload, event):
            entry.uid, event.entry = message_uid(event, entry, event.turn), entry
        if payload.get("is_background") is True or speakers.is_a_helpers_folder(event.folder):
            event.is_background = True
        return event

    def typed_text(self, prompt: str) -> str:
        """Without what the client has put around it."""
        return prompt

    def outcome_of(self, error: str) -> Outcome:
        return "failed"

    def _read_prompt(self, payload: Json, event: Event) -> None:
        prompt = string(payload.get("prompt"))
        # A person at a terminal may well quote such a prompt.
        is_unattended = event.headless or event.place.is_past
        event.is_background = is_unattended and speakers.is_a_helpers_prompt(prompt)
        if not (origin := speakers.speaker_of(prompt, event.cause)):
            event.action = "notice"
        elif text := self.typed_text(_message(prompt)):
            event.entry = entry = Entry("prompt", headline(text), text, origin=origin)
            entry.uid = message_uid(event, entry, event.turn)
            if text.startswith(PLAN_OPENING):  # after the uid, which hashes the shorter cut
                entry.title = talk.plan_title(text, talk.APPROVED)
                entry.text = ends(clean(prompt).strip(), talk.PLAN_LIMIT)

    def _read_call(self, name: str, payload: Json, event: Event) -> None:
        use = tool_entries.tool_use(payload, event.place, failed=name != "PostToolUse")
        event.fetched = tool_entries.fetched_ids(use)
        if tool_entries.is_our_own(use) and name != "Refusal":  # its result is memory already
            return
        call = self.describers.get(use.tool, any_tool)(use)
        entry = tool_entries.entry_of(use, self._with_outcome(call, use, payload))
        event.secrets |= tool_entries.secrets_shown(use, call)
        event.arguments = [value for value in use.input.values() if isinstance(value, str)]
        event.tool_aliases = [own for own, name in self.tool_names.items() if name == use.tool]
        if name == "Refusal":
            if not (reason := _message(payload.get("prompt"))):
                return
            entry = talk.refusal(reason, entry)
        if entry.role:
            event.action = "remark" if entry.origin == "user" else "aside"
        # From the host's own ids, so that a replay or an import finds the record again.
        call_id, kind = _id(payload, "tool_use_id"), "refusal" if name == "Refusal" else "tool"
        entry.uid = call_uid(event, kind, call_id or event.id, None if call_id else entry.text)
        entry.tool, event.entry = use.tool, entry

    def _with_outcome(self, call: Call, use: ToolUse, payload: Json) -> Call:
        if use.error is None:
            return call
        error = clean(use.error)
        outcome = "interrupted" if payload.get("is_interrupt") is True else self.outcome_of(error)
        if outcome == "failed" and payload.get("is_declined") is True:
            outcome = "declined"
        if outcome != "failed":  # the client's words are for the model, and the user's go apart
            printed = error if outcome == "interrupted" and call.exit_code else ""
            error, call = f"{printed}\n({outcome})".lstrip(), replace(call, exit_code=None)
        return replace(call, output=error, outcome=outcome, diffs=[], tasks=[])

    def _message_entry(self, name: str, payload: Json, event: Event) -> Entry | None:
        if name == "Narration":
            return talk.narration(_message(payload.get("last_assistant_message")))
        if name == "Plan":
            text = clean(payload.get("plan")).strip()
            return talk.plan(text, "Plan (proposed): ") if text else None
        if name == "Rewind":
            text = "The user rewound the conversation, and took back what this replaces."
            return Entry("reply", text, text, role="rewind")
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


def message_uid(event: Event, entry: Entry, turn: str | None) -> str:
    """From the host's own ids, so that a replay or an import finds the record again."""
    return stable_uid(
        event.agent, event.session, entry.kind, event.subagent, turn or event.id, entry.text
    )


def call_uid(event: Event, kind: str, call_id: str, text: str | None = None) -> str:
    return stable_uid(event.agent, event.session, kind, event.subagent, call_id, text)


def _transcript(payload: Json) -> str:
    path = string(payload.get("agent_transcript_path") or payload.get("transcript_path"))
    return path if is_absolute(path) and path.endswith(".jsonl") and path.isprintable() else ""


def _message(value: object) -> str:
    return ends(clean(value).strip(), talk.MESSAGE_LIMIT)


def _id(payload: Json, key: str) -> str | None:
    return redact(string(payload.get(key)))[:200] or None
