"""Codex's hooks and tools."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress

from backtrail.base.files import lines_backwards, read_state, write_object
from backtrail.base.home import Home
from backtrail.base.json_values import Json, integer, items, mapping, parsed, string
from backtrail.base.uids import stable_uid
from backtrail.events.call import Call, Outcome
from backtrail.events.event import Envelope
from backtrail.hosts import calls
from backtrail.hosts.calls import FileTracker
from backtrail.hosts.host import COMMON_HOOKS, Host, before
from backtrail.hosts.moments import Moment, PendingCall, SessionEnd, ToolUse

TRANSCRIPT_END = 1 << 20
ERROR_PATTERNS: dict[Outcome, str] = {
    "interrupted": r"(?:Wall time: .*\n)?aborted(?: by user|\Z)",
    "declined": r"(?:exec command |patch )?rejected by user|approval request aborted",
}

_EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PostToolUse", "PreCompact"),
    *("SubagentStart", "SubagentStop", "Stop", "SessionEnd"),
)
_PATCH_FAILED = re.compile(r"Exit code: [1-9]|apply_patch verification failed")


def is_a_failed_patch(use: ToolUse) -> bool:
    """Whether the call is a patch that did not apply, which Codex reports as a success."""
    return use.tool == "apply_patch" and bool(_PATCH_FAILED.match(string(use.output)))


def _update_plan(use: ToolUse, files: FileTracker) -> Call:
    steps = map(mapping, items(use.input.get("plan")))
    return calls.tasks_call((step.get("status"), step.get("step")) for step in steps)


def _ask(use: ToolUse, files: FileTracker) -> Call:
    by_id = mapping(mapping(parsed(use.output)).get("answers"))
    answers, options = [], []
    for question in calls.questions_of(use):
        answer = mapping(by_id.get(string(question.get("id"))))
        lines = list(map(string, items(answer.get("answers"))))
        answers.append("\n".join(line.removeprefix("user_note: ") for line in lines))
        options.append(lines[0] if lines else "")
    return calls.ask_call(use, answers, options)


class Codex(Host):
    name = "codex"
    title = "Codex"
    installer_class = "backtrail.hosts.codex.install.CodexInstaller"
    resume_command = "codex resume"
    history_class = "backtrail.hosts.codex.history.CodexHistory"
    usual_folder = "~/.codex"
    folder_variable = "CODEX_HOME"
    shell_marks = ("CODEX_THREAD_ID", "CODEX_SANDBOX")
    instruction_files = ("AGENTS.md",)
    worktree_patterns = (r".*/\.codex/worktrees/[^/]+/(?P<name>[^/]+)",)
    hooks = {event: COMMON_HOOKS[event] for event in _EVENTS}
    hooks["PreToolUse"] = before("Bash|apply_patch")
    tool_names = dict.fromkeys(("exec_command", "shell", "shell_command"), "Bash")
    describers = {
        "Bash": calls.describe_command,
        "apply_patch": calls.describe_patch,
        "request_user_input": _ask,
        "update_plan": _update_plan,
    }
    error_patterns = ERROR_PATTERNS
    most_context_tokens = 2_400  # Past 2,500 tokens of four bytes, it cuts the middle out.

    def recognises(self, payload: Json) -> bool:
        transcript = os.path.basename(string(payload.get("transcript_path")))
        return "turn_id" in payload or transcript.startswith("rollout-")

    def read_hook(self, home: Home, envelope: Envelope, payload: Json) -> Moment:
        moment = super().read_hook(home, envelope, payload)
        moment.folder = _opened_in(home, moment)
        if isinstance(use := moment.what, ToolUse):
            if use.tool == "Bash":
                _complete_from_transcript(use, moment.transcript)
            if use.exit_code or is_a_failed_patch(use):
                use.outcome = "failed"
        return moment

    def without_preamble(self, prompt: str) -> str:
        """Drop the list of open files that Codex's editor plugin puts first."""
        return prompt.rpartition("## My request for Codex:")[2].strip()


def _opened_in(home: Home, moment: Moment) -> str:
    """Return the session's folder. A call's `cwd` is where it ran, which may be any project."""
    path = home.state / "folders" / stable_uid(moment.session)
    known = string(read_state(path).get("opened_in"))
    if isinstance(moment.what, (PendingCall, ToolUse)) or moment.subagent:
        return known
    with suppress(OSError):  # A full disk must not cost the event.
        if isinstance(moment.what, SessionEnd):
            path.unlink()
        elif moment.cwd != known:
            write_object(path, {"opened_in": moment.cwd})
    return moment.cwd


def _complete_from_transcript(use: ToolUse, transcript: str) -> None:
    """Add a command's exit status and its whole output, neither of which a hook gets."""
    wanted = json.dumps(use.id).encode()
    for line in lines_backwards(transcript, TRANSCRIPT_END):
        row = mapping(parsed(line)) if wanted in line else {}
        item = mapping(mapping(row.get("payload")).get("item"))
        if (item.get("type"), item.get("id")) == ("CommandExecution", use.id):
            use.output = item.get("aggregated_output") or use.output
            use.exit_code = integer(item.get("exit_code"))
            return
