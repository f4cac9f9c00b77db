"""Copilot CLI's hooks and tools. It also runs the plugin's hooks, with its own payloads."""

from __future__ import annotations

import json
import re
import time
from datetime import datetime, timedelta

from backtrail.base.files import rows_backwards
from backtrail.base.home import Home
from backtrail.base.json_values import Json, mapping, string
from backtrail.base.uids import stable_uid
from backtrail.events.call import Call
from backtrail.events.event import Envelope
from backtrail.hosts import calls, speakers, stamps, talk
from backtrail.hosts.calls import FileTracker
from backtrail.hosts.host import COMMON_HOOKS, Hook, Host, Uneventful, was_given_a_prompt
from backtrail.hosts.moments import Moment, Prompt, Reply, SessionStart, ToolUse
from backtrail.privacy.cleaning import clean
from backtrail.privacy.redact import storable

HOOKS_FILE = "hooks/backtrail.json"
TRANSCRIPT_END = 4 << 20
TRANSCRIPT_LAG = 0.3  # The client writes its rows about a tenth of a second late.

# The transcript has the names on the left. Hooks get most of those on the right.
_TOOL_NAMES = {
    "bash": "Bash",
    "powershell": "Bash",
    "view": "Read",
    "edit": "Edit",
    "str_replace_editor": "Edit",
    "create": "Write",
    "grep": "Grep",
    "rg": "Grep",
    "glob": "Glob",
    "task": "Agent",
    "ask_user": "AskUserQuestion",
    "update_todo": "TodoWrite",
    "web_fetch": "WebFetch",
    "web_search": "WebSearch",
}
_EXIT = re.compile(r"\n*<(?:shellId: [^\n]{1,80} completed|exited) with exit code (\d{1,3})>\Z")
_GOES_ON = re.compile(r"(?m)^<command (?:started in|with shellId)[^\n]*\Z")
_SAVED_OUTPUT = re.compile(
    r"(?s)Output too large to read at once[^\n]* Saved to: ([^\n]+-copilot-tool-output-[\w-]+\.txt)"
    r"\n.*?Preview[^\n]*\n"
)


def iso_time(given: object) -> str:
    """Most hooks get the time in ISO form. One of them, and the transcript, have milliseconds."""
    if not isinstance(given, int) or not 0 <= given < 1e14:
        return string(given)
    moment = datetime(1970, 1, 1) + timedelta(milliseconds=given)
    return moment.isoformat(timespec="milliseconds") + "Z"


def call_id(hook_time: str, given: object) -> str:
    """A hook gets no id for a call, so one is made of what the transcript shows too."""
    return stable_uid(hook_time, json.dumps(given, sort_keys=True))


def stop_reason(row: Json) -> str | None:
    """Return the reason with which the hooks at a turn's end made it go on, or "" if they did not.

    For any other row of a transcript, return None.
    """
    data = mapping(row.get("data"))
    if row.get("type") != "hook.end" or data.get("hookType") not in ("agentStop", "subagentStop"):
        return None
    return string(mapping(data.get("output")).get("reason")).strip()


def tool_use(name: str, id: str, given: object, text: str, error: str | None) -> ToolUse:
    tool = _TOOL_NAMES.get(name) or re.sub(r"^(.+)-([^-]+)$", r"mcp__\1__\2", name[:200])
    if isinstance(given, str) and tool in ("Edit", "apply_patch"):
        tool, given = "apply_patch", {"input": given}
    use = ToolUse(tool, id, mapping(given), text)
    if error is not None:
        use.output, use.outcome = error, "failed"
    elif tool == "Bash" and (end := _EXIT.search(text, max(len(text) - 200, 0))):
        use.end_run(text[: end.start()], int(end[1]))
    elif tool == "Bash" and _GOES_ON.search(text):
        use.outcome = "background"
    return use


def _read_call(payload: Json) -> ToolUse:
    given = payload.get("tool_input")
    text = string(mapping(payload.get("tool_result")).get("text_result_for_llm"))
    has_failed = payload.get("hook_event_name") == "PostToolUseFailure"
    error = string(payload.get("error")) if has_failed else None
    id = call_id(string(payload.get("timestamp")), given)
    use = tool_use(string(payload.get("tool_name")), id, given, text, error)
    if use.exit_code is not None and (saved := _SAVED_OUTPUT.match(use.output)):
        use.output = calls.with_end_of_output(use.output[saved.end() :], saved[1])
    return use


def _read(use: ToolUse, files: FileTracker) -> Call:
    return calls.read_call(files, use.input.get("path"))


def _edit(use: ToolUse, files: FileTracker) -> Call:
    replacement = use.input.get("old_str"), use.input.get("new_str")
    diff = calls.diff_of(calls.hunks_in(use.details.get("diff")))
    return calls.edit_call(files, use.input.get("path"), [replacement], diff)


def _write(use: ToolUse, files: FileTracker) -> Call:
    return calls.write_call(files, use.input.get("path"), use.input.get("file_text"))


def _ask(use: ToolUse, files: FileTracker) -> Call:
    asked = clean(use.input.get("message") or use.input.get("question"))
    said = re.match(r"(?s)User (?:responded|selected):\s*(.+)", use.output)
    return Call("ask", f"Ask: {asked}", talk.decision(clean(said[1]), asked) if said else "")


class Copilot(Host):
    name = "copilot"
    title = "Copilot CLI"
    installer_class = "backtrail.hosts.copilot.install.CopilotInstaller"
    resume_command = "copilot --resume"
    history_class = "backtrail.hosts.copilot.history.CopilotHistory"
    usual_folder = "~/.copilot"
    folder_variable = "COPILOT_HOME"
    shell_marks = ("COPILOT_CLI",)
    instruction_files = (".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md")
    hooks = {
        "SessionStart": COMMON_HOOKS["SessionStart"],
        "SubagentStart": COMMON_HOOKS["SubagentStart"],
        "UserPromptSubmit": COMMON_HOOKS["UserPromptSubmit"],
        "PostToolUse": Hook("tool_use", _read_call),
        "PostToolUseFailure": Hook("tool_use", _read_call),
        "PreCompact": COMMON_HOOKS["PreCompact"],
        "Stop": Hook("stop", lambda payload: Reply()),
        "SessionEnd": COMMON_HOOKS["SessionEnd"],
    }
    tool_names = _TOOL_NAMES
    describers = calls.COMMON_DESCRIBERS | {
        "Read": _read,
        "Edit": _edit,
        "Write": _write,
        "AskUserQuestion": _ask,
        "apply_patch": calls.describe_patch,
    }
    tells_replies = False

    def recognises(self, payload: Json) -> bool:
        """Other clients that tell the time always name their transcript."""
        transcript = payload.get("transcript_path", "/events.jsonl")
        return "timestamp" in payload and string(transcript).endswith("/events.jsonl")

    def event_name(self, payload: Json) -> str:
        """A subagent's start is the one payload that does not name its event."""
        return super().event_name(payload) or ("SubagentStart" if payload.get("agent_id") else "")

    def read_hook(self, home: Home, envelope: Envelope, payload: Json) -> Moment:
        if self._is_ignored(envelope, payload):
            raise Uneventful
        moment = super().read_hook(home, envelope, payload)
        sent_at = iso_time(payload.get("timestamp"))
        # This looks just before the prompt, so that one which takes both paths misses itself.
        speaker, is_a_prompt = moment.subagent or moment.session, "prompt" in payload
        follows_a_turn = is_a_prompt and stamps.current(home, speaker, sent_at[:-1]).key
        turn = _turn(home, moment, sent_at, string(payload.get("parent_agent_id")))
        moment.session, moment.turn, moment.headless = turn.session, turn.key, turn.headless
        moment.folder = storable(envelope.env.get("CLAUDE_PROJECT_DIR", ""))
        usual = self.user_folder(envelope.env) / "session-state" / turn.session / "events.jsonl"
        moment.transcript = moment.transcript or str(usual)
        if follows_a_turn and isinstance(prompt := moment.what, Prompt):
            is_a_hooks = _continues_the_turn(moment.transcript, prompt.text.strip(), sent_at)
            prompt.sender = "hook" if is_a_hooks else None
        return moment

    def answer(self, event_name: str, context: str = "", message: str = "") -> bytes:
        """The user sees only lines of progress, which may come before the answer itself."""
        lines = [{"type": "progress", "message": message}] if message else []
        lines += [{"additionalContext": context}] if context else []
        return "\n".join(map(json.dumps, lines)).encode()

    def _is_ignored(self, envelope: Envelope, payload: Json) -> bool:
        # VS Code runs the same hooks, for chats that nobody asked us to record.
        if not self.recognises(payload) or payload.keys() & {"hookEventName", "tool_response"}:
            return True
        is_the_plugins = envelope.env.get("BACKTRAIL_AGENT") != self.name
        if is_the_plugins and (self.user_folder(envelope.env) / HOOKS_FILE).exists():
            return True  # Its own hook tells the same.
        is_a_note = speakers.is_a_client_note(self.name, string(payload.get("prompt")))
        return is_a_note or self.event_name(payload) not in self.hooks


def _turn(home: Home, moment: Moment, sent_at: str, parent: str) -> stamps.NotedTurn:
    """A subagent has turns of its own, and its hooks give its id as the session's."""
    speaker = session = moment.subagent or moment.session
    begins = isinstance(moment.what, (Prompt, SessionStart))
    if not begins and (turn := stamps.current(home, speaker, sent_at)).key:
        return turn
    if moment.subagent and parent:
        session = stamps.current(home, parent, sent_at).session or parent
    turn = stamps.NotedTurn("", session, was_given_a_prompt(moment.client_pid))
    if isinstance(moment.what, Prompt):
        turn = turn._replace(key=stamps.turn_key(sent_at, moment.what.text))
        stamps.begin(home, speaker, sent_at, turn)
    return turn


def _continues_the_turn(transcript: str, prompt: str, sent_at: str) -> bool:
    """Whether the prompt is another hook's order to go on. Only the transcript shows that."""
    deadline = time.monotonic() + TRANSCRIPT_LAG
    while True:
        has_caught_up = False
        for row in rows_backwards(transcript, TRANSCRIPT_END):
            age = stamps.seconds_between(string(row.get("timestamp")), sent_at)
            has_caught_up |= age <= 0
            if age >= 0 and (reason := stop_reason(row)) is not None:
                if reason == prompt:
                    return True
                has_caught_up |= not reason and age > 1  # That turn ended a while ago.
                break
            if age > 0 and row.get("type") == "user.message":
                break
        if has_caught_up or time.monotonic() > deadline:
            return False
        time.sleep(0.02)
