"""What Backtrail needs to know of a client. The defaults fit the hooks of most clients."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, cast

from backtrail.base.errors import BadInput
from backtrail.base.home import Home
from backtrail.base.json_values import Json, mapping, string
from backtrail.events.call import Outcome
from backtrail.events.event import Envelope
from backtrail.hosts import moments, speakers
from backtrail.hosts.calls import Describer
from backtrail.hosts.moments import Happening, Moment, ToolUse
from backtrail.privacy.redact import storable

if TYPE_CHECKING:
    from backtrail.hosts.history import History
    from backtrail.hosts.installer import Installer


class Uneventful(Exception):
    """The client ran a hook, though nothing happened that is kept."""


class Hook(NamedTuple):
    """A row in a client's table of hooks."""

    script: str  # which of the scripts in hooks/ the client runs
    read: Callable[[Json], Happening]  # It is given the payload.


def read_start(payload: Json) -> moments.SessionStart:
    return moments.SessionStart(string(payload.get("source")))


def read_prompt(payload: Json) -> moments.Prompt:
    sender = speakers.sender_named(payload.get("source"))
    return moments.Prompt(string(payload.get("prompt")), sender)


def read_call(payload: Json) -> ToolUse:
    use = ToolUse(
        string(payload.get("tool_name")),
        string(payload.get("tool_use_id")),
        mapping(payload.get("tool_input")),
        payload.get("tool_response"),
    )
    if payload.get("hook_event_name") == "PostToolUseFailure":
        use.output, use.outcome = payload.get("error") or use.output, "failed"
    return use.stopped(is_interrupted=payload.get("is_interrupt") is True)


def read_reply(payload: Json) -> moments.Reply:
    if payload.get("hook_event_name") == "SubagentStop" and payload.get("agent_type") == "":
        return moments.Reply()  # That subagent made a compaction's summary, which has its own hook.
    return moments.Reply(string(payload.get("last_assistant_message")))


def _read_text(kind: Callable[[str], Happening], key: str) -> Callable[[Json], Happening]:
    return lambda payload: kind(string(payload.get(key)))


# Most clients use these names for their events, and for the fields of a payload.
COMMON_HOOKS = {
    "SessionStart": Hook("session_start", read_start),
    "SubagentStart": Hook("session_start", lambda payload: moments.SubagentStart()),
    "UserPromptSubmit": Hook("user_prompt", read_prompt),
    "PostToolUse": Hook("tool_use", read_call),
    "PostToolUseFailure": Hook("tool_use", read_call),
    "PreCompact": Hook("compact", _read_text(moments.Compacting, "custom_instructions")),
    "PostCompact": Hook("compact", _read_text(moments.Compacted, "compact_summary")),
    "Stop": Hook("stop", read_reply),
    "StopFailure": Hook("stop", _read_text(moments.ApiError, "error")),
    "SubagentStop": Hook("stop", read_reply),
    "SessionEnd": Hook("session_end", _read_text(moments.SessionEnd, "reason")),
}


class Host:
    name: ClassVar[str]  # as it is stored, and as `install --agent` and `import` take it
    title: ClassVar[str]
    # These name its classes, which are loaded on first use because a hook needs neither.
    installer_class: ClassVar[str]
    history_class: ClassVar[str] = "backtrail.hosts.history.History"

    # Its files and its environment.
    usual_folder: ClassVar[str]  # where it keeps the user's settings
    folder_variable: ClassVar[str] = ""  # It names another folder for them.
    shell_marks: ClassVar[tuple[str, ...]]  # It sets these variables for the agent's commands.
    resume_command: ClassVar[str]  # A session's id follows it.
    instruction_files: ClassVar[tuple[str, ...]] = ()  # It loads these files of a project.
    # It puts worktrees inside a repository's `root`, or elsewhere under the repository's `name`.
    worktree_patterns: ClassVar[tuple[str, ...]] = ()

    # What it tells us.
    hooks: ClassVar[Mapping[str, Hook]] = COMMON_HOOKS  # by the name of their event
    tool_names: ClassVar[Mapping[str, str]] = {}  # from its own names to those that are stored
    describers: ClassVar[Mapping[str, Describer]]  # by the stored name of their tool
    # The error of a call that was declined or interrupted begins with one of these patterns.
    error_patterns: ClassVar[Mapping[Outcome, str]] = {}
    tells_replies: ClassVar[bool] = True  # If not, they are read from its transcript.

    # What it does with our answers.
    most_context_tokens: ClassVar[int] = 10_000
    events_without_context: ClassVar[tuple[str, ...]] = ()  # No model gets the answer to these.
    briefs_with_prompt: ClassVar[bool] = False  # The briefing waits for the first prompt's hook.
    shows_messages: ClassVar[bool] = True  # The user sees the start line.
    shows_line_after_reply: ClassVar[bool] = False  # The start line waits for the first reply.

    @cached_property
    def history(self) -> History:
        return cast("History", _load(self.history_class)(self.user_folder))

    @cached_property
    def installer(self) -> Installer:
        scripts = {event: hook.script for event, hook in self.hooks.items()}
        installer = _load(self.installer_class)(self.name, self.title, self.user_folder, scripts)
        return cast("Installer", installer)

    def user_folder(self, env: Mapping[str, str] = os.environ) -> Path:
        """Return the folder of the user's own settings and notes, which hold in every project."""
        return Path(env.get(self.folder_variable) or self.usual_folder).expanduser()

    def recognises(self, payload: Json) -> bool:
        """Whether the payload is its own, though it came through another client's hooks."""
        return False

    def event_name(self, payload: Json) -> str:
        return string(payload.get("hook_event_name"))

    def read_hook(self, home: Home, envelope: Envelope, payload: Json) -> Moment:
        """Return what the payload tells, or raise `Uneventful`."""
        name = self.event_name(payload)
        # A client that loads the plugin may fire more hooks than its own table lists.
        if not (hook := self.hooks.get(name) or COMMON_HOOKS.get(name)):
            raise BadInput("the hook's input named no event that Backtrail knows")
        transcript = payload.get("agent_transcript_path") or payload.get("transcript_path")
        return Moment(
            envelope.id,
            envelope.at,
            hook.read(payload),
            session=string(payload.get("session_id")),
            turn=string(payload.get("prompt_id") or payload.get("turn_id")),
            subagent=string(payload.get("agent_id")),
            cwd=storable(string(payload.get("cwd"))),
            transcript=string(transcript),
            client_pid=process_id(envelope.env.get("BACKTRAIL_CLIENT_PID")),
        )

    def without_preamble(self, prompt: str) -> str:
        """Return the prompt without what the client has put before it."""
        return prompt

    def answer(self, event_name: str, context: str = "", message: str = "") -> bytes:
        """Return a hook's output, with `context` for the model and `message` for the user."""
        answer: Json = {"systemMessage": message} if message else {}
        if context:
            answer["hookSpecificOutput"] = {
                "hookEventName": event_name,
                "additionalContext": context,
            }
        return json.dumps(answer).encode() if answer else b""

    def advice(self, home: Home, env: Mapping[str, str]) -> str | None:
        """Return something that the user should be told once, at a session's start."""
        return None

    def loaded_instruction_files(self, worktree: str) -> list[str]:
        """Return the relative paths of the instructions that a session in that checkout loads."""
        return list(self.instruction_files)

    def own_notes_folders(self) -> str | None:
        """Return a glob of the folders in which the client keeps a memory of its own."""
        return None

    def own_notes(self, root: str, transcript: str) -> dict[Path, str]:
        """Return the files of that memory which the model is told of, with the text it gets."""
        return {}


def process_id(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() else None


def was_given_a_prompt(pid: int | None) -> bool:
    """Whether that process was started with `-p`. Some clients show no other sign of a script."""
    options = (word.partition("=")[0] for word in _command_line(pid)) if pid else ()
    return any(option in ("-p", "--prompt") for option in options)


def _command_line(pid: int) -> list[str]:
    try:
        if os.path.isdir("/proc/self"):
            return os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).split("\0")
        import subprocess  # Only macOS pays for this.

        listing = ["/bin/ps", "-o", "args=", "-p", str(pid)]
        return os.fsdecode(subprocess.run(listing, capture_output=True).stdout).split()
    except OSError:
        return []


def _load(dotted_name: str) -> Any:
    module, _, name = dotted_name.rpartition(".")
    return getattr(import_module(module), name)
