"""Qwen Code's hooks and tools. Its events have the common names, and its tools are Gemini CLI's."""

from __future__ import annotations

import re

from backtrail.base.home import Home
from backtrail.base.json_values import Json, items, mapping, string
from backtrail.events.call import Call
from backtrail.events.event import Envelope
from backtrail.hosts import calls, speakers, stamps
from backtrail.hosts.calls import FileTracker
from backtrail.hosts.gemini import tools as gemini_tools
from backtrail.hosts.host import COMMON_HOOKS, Hook, Host, Uneventful, was_given_a_prompt
from backtrail.hosts.moments import Moment, Prompt, Reply, SessionStart, ToolUse

# It runs these subagents by itself, to keep its own memory and skills.
OWN_AGENTS = ("managed-auto-memory-", "managed-skill-")

_TOOL_NAMES = gemini_tools.NAMES | {
    "edit": "Edit",
    "agent": "Agent",
    "task": "Agent",
    "todo_write": "TodoWrite",
    "notebook_edit": "NotebookEdit",
    "ask_user_question": "AskUserQuestion",
    "exit_plan_mode": "ExitPlanMode",
    "web_search": "WebSearch",
    "tool_search": "ToolSearch",
}
# A briefing is system text, which a resumed session has lost.
_CAUSES = {"resume": "reopened", "branch": "fork"}
_ADDED_TO_A_PROMPT = re.compile(
    r"(?s)<qwen:user-prompt-submit-context>[^<]*</qwen:user-prompt-submit-context>"
    r"|--- Content from (?:referenced files|MCP resource [^\n]*) ---.*"
)
# What follows the last field of a command's report is from hooks, or advice for the model.
_REPORT = re.compile(r"(?s)Command: .*\nProcess Group PGID: (?:\(none\)|\d+)")


def prompt_of(sent: str, submitted: str) -> Prompt:
    """`sent` is what the model got, and `submitted` what stood in the input box, if it is known."""
    text = _ADDED_TO_A_PROMPT.sub("", sent).strip()
    return Prompt(text, speakers.sender_by_input(text, submitted))


def tool_use(
    name: str, id: str, given: Json, content: object, display: object, error: object
) -> ToolUse:
    if name == "tool_call":  # The model calls a tool so if it had to search for it.
        name, given = string(given.get("name")), mapping(given.get("arguments"))
    tool = _TOOL_NAMES.get(name) or gemini_tools.stored_name(name)
    if tool == "Bash" and (report := _REPORT.match(string(error) or string(content))):
        content, error = report[0], None
    elif tool == "skill":  # Its result is the skill's whole text, which may be one of ours.
        content = ""
    use = gemini_tools.tool_use(tool, id, given, content, display, error)
    shell_goes_on = tool == "Bash" and use.output.startswith("Background shell started")
    agent_goes_on = tool == "Agent" and use.details.get("status") == "background"
    if not error and (shell_goes_on or agent_goes_on):
        use.outcome = "background"
    return use


def _read_start(payload: Json) -> SessionStart:
    source = string(payload.get("source"))
    return SessionStart(_CAUSES.get(source, source))


def _read_prompt(payload: Json) -> Prompt:
    return prompt_of(string(payload.get("prompt")), string(payload.get("submitted_prompt")))


def _read_call(payload: Json) -> ToolUse:
    response = mapping(payload.get("tool_response"))
    if payload.get("hook_event_name") == "PostToolUseFailure":
        response = {"error": payload.get("error") or "Failed"}
    use = tool_use(
        string(payload.get("tool_name")),
        string(payload.get("tool_call_id") or payload.get("tool_use_id")),
        mapping(payload.get("tool_input")),
        response.get("llmContent"),
        response.get("returnDisplay"),
        response.get("error"),
    )
    return use.stopped(is_interrupted=payload.get("is_interrupt") is True)


def _read_reply(payload: Json) -> Reply:
    text = string(payload.get("last_assistant_message"))
    return Reply("" if text == "[no response text]" else text)


def _write(use: ToolUse, files: FileTracker) -> Call:
    """A file that had no content before is a new one."""
    diff = gemini_tools.diff_shown(use) if use.details.get("originalContent") else ""
    return calls.describe_write(use, files, diff)


def _ask(use: ToolUse, files: FileTracker) -> Call:
    answers = map(mapping, items(use.details.get("answers")))
    by_question = {string(one.get("question")): one.get("answer") for one in answers}
    asked = (string(question.get("question")) for question in calls.questions_of(use))
    return calls.ask_call(use, map(by_question.get, asked))


class Qwen(Host):
    name = "qwen"
    title = "Qwen Code"
    installer_class = "backtrail.hosts.qwen.install.QwenInstaller"
    resume_command = "qwen --resume"
    history_class = "backtrail.hosts.qwen.history.QwenHistory"
    usual_folder = "~/.qwen"
    folder_variable = "QWEN_HOME"
    shell_marks = ("QWEN_CODE",)
    instruction_files = ("QWEN.md", "AGENTS.md")
    worktree_patterns = (r"(?P<root>.+?)/\.qwen/worktrees/[^/]+",)
    hooks = COMMON_HOOKS | {
        "SessionStart": Hook("session_start", _read_start),
        "UserPromptSubmit": Hook("user_prompt", _read_prompt),
        "PostToolUse": Hook("tool_use", _read_call),
        "PostToolUseFailure": Hook("tool_use", _read_call),
        "Stop": Hook("stop", _read_reply),
        "SubagentStop": Hook("stop", _read_reply),
    }
    tool_names = _TOOL_NAMES
    describers = gemini_tools.DESCRIBERS | {"Write": _write, "AskUserQuestion": _ask}
    error_patterns = {
        "declined": r".{0,200}(?:Reason: User did not allow|permission was declined"
        r"|denied by permission rules)",
        "interrupted": r".{0,200}\[Operation Cancelled\]",
    }
    events_without_context = ("SubagentStart",)
    shows_line_after_reply = True

    def read_hook(self, home: Home, envelope: Envelope, payload: Json) -> Moment:
        moment, time = super().read_hook(home, envelope, payload), string(payload.get("timestamp"))
        # This looks just before the hook, so that a prompt which takes both paths misses itself.
        turn = stamps.current(home, moment.session, time[:-1])
        if isinstance(moment.what, Prompt):
            # The hook runs again with each tool's result, and with whatever is sent beside that.
            is_new = moment.what.text and moment.turn != turn.key
            if not is_new and not payload.get("submitted_prompt"):
                raise Uneventful
        if isinstance(moment.what, (SessionStart, Prompt)):
            turn = stamps.NotedTurn(moment.turn, headless=was_given_a_prompt(moment.client_pid))
            stamps.begin(home, moment.session, time, turn)
        moment.headless = turn.headless
        moment.turn = moment.subagent or moment.turn  # A subagent's transcript names no turn.
        moment.folder = envelope.env.get("CLAUDE_PROJECT_DIR", "")
        moment.is_background = moment.subagent.startswith(OWN_AGENTS)
        return moment
