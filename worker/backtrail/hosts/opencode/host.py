"""opencode's events and tools.

opencode has no hooks, so plugin.js runs ours. It passes on the parts of messages as they are, and
the database holds the same parts.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from backtrail.base.home import Home
from backtrail.base.json_values import Json, integer, items, mapping, string
from backtrail.events.call import Call
from backtrail.events.event import Envelope
from backtrail.hosts import calls, speakers
from backtrail.hosts.calls import FileTracker
from backtrail.hosts.host import COMMON_HOOKS, Hook, Host, Uneventful, before
from backtrail.hosts.moments import Moment, Narration, Prompt, RefusalReason, Reply, ToolUse
from backtrail.privacy.cleaning import clean

_TOOL_NAMES = {
    "bash": "Bash",
    "read": "Read",
    "edit": "Edit",
    "write": "Write",
    "grep": "Grep",
    "glob": "Glob",
    "task": "Agent",
    "skill": "Skill",
    "todowrite": "TodoWrite",
    "question": "AskUserQuestion",
    "webfetch": "WebFetch",
    "websearch": "WebSearch",
    "list_mcp_resources": "ListMcpResourcesTool",
    "list_mcp_resource_templates": "ListMcpResourcesTool",
    "read_mcp_resource": "ReadMcpResourceTool",
    **{name: name for name in ("apply_patch", "plan_enter", "plan_exit")},
}
_ARGUMENT_NAMES = {
    "filePath": "file_path",
    "oldString": "old_string",
    "newString": "new_string",
    "patchText": "input",
}
_REASON = re.compile(r"(?s)The user rejected permission [^\n]*? following feedback: (.*)")
_ABORTED = "User aborted the command\n</shell_metadata>"
_ONE_ARGUMENT = re.compile(r'(?s)"((?:[^"]|(?<=\\)")*)"')
_TASK_RESULT = re.compile(r"(?s)<task_result>(.*)</task_result>")


def is_unattended(permission: object) -> bool:
    """Whether the session may ask no questions, as under `opencode run`."""
    return {"permission": "question", "pattern": "*", "action": "deny"} in items(permission)


def prompt_text(parts: object) -> str:
    """Attached files and hints are parts too, but are marked as synthetic."""
    typed = (one for one in map(mapping, items(parts)) if not one.get("synthetic"))
    text = "\n".join(filter(None, (string(one.get("text") or one.get("prompt")) for one in typed)))
    if " " in text and (quoted := _ONE_ARGUMENT.fullmatch(text)):  # `opencode run` quotes it.
        return quoted[1].replace('\\"', '"')
    return text


def tool_use(part: Json) -> ToolUse:
    state = mapping(part.get("state"))
    given, details = mapping(state.get("input")), mapping(state.get("metadata"))
    tool, output = _stored_name(string(part.get("tool")), given), string(state.get("output"))
    # Some providers number their calls anew in each message. A command's subagent has two call ids.
    call_id = (tool == "Agent" and details.get("sessionId")) or part.get("callID")
    use = ToolUse(
        tool,
        f"{part.get('messageID')}:{call_id}" if call_id else "",
        {_ARGUMENT_NAMES.get(name, name): value for name, value in given.items()},
        output,
        exit_code=integer(details.get("exit")),
        folder=string(given.get("workdir")),
        details=details,
    )
    if "output" not in state or (tool == "Bash" and use.exit_code != 0):
        use.output, use.outcome = output or string(state.get("error")), "failed"
    return use.stopped(is_interrupted=bool(details.get("interrupted")) or _ABORTED in output)


def refusal_reason(part: Json) -> RefusalReason | None:
    said = _REASON.match(string(mapping(part.get("state")).get("error")))
    return RefusalReason(said[1], tool_use(part)) if said else None


def _stored_name(tool: str, given: Json) -> str:
    """An MCP tool is named SERVER_TOOL."""
    if tool == "read_mcp_resource" and given.get("server") == "backtrail":
        return "mcp__backtrail__resource"
    return _TOOL_NAMES.get(tool) or (f"mcp__{tool.replace('_', '__', 1)}" if "_" in tool else tool)


def _read_prompt(payload: Json) -> Prompt:
    return Prompt(prompt_text(payload.get("parts")), speakers.sender_named(payload.get("source")))


def _read_call(payload: Json) -> ToolUse:
    return tool_use(mapping(payload.get("part")))


def _read_reply(payload: Json) -> Reply:
    """The turn cannot go on, since `opencode run` exits before a further prompt is answered."""
    return Reply(string(payload.get("last_assistant_message")))


def _read_refusal(payload: Json) -> RefusalReason:
    if not (reason := refusal_reason(mapping(payload.get("part")))):
        raise Uneventful
    return reason


def _read_narration(payload: Json) -> Narration:
    return Narration(string(payload.get("last_assistant_message")))


def _read(use: ToolUse, files: FileTracker) -> Call:
    shown = mapping(use.details.get("display"))
    lines = shown.get("lineStart"), shown.get("lineEnd"), shown.get("totalLines")
    return calls.read_call(files, use.input.get("file_path"), *lines)


def _edit(use: ToolUse, files: FileTracker) -> Call:
    hunks = calls.hunks_in(use.details.get("diff"))
    diff = calls.diff_of(hunks, files.text_of(use.input.get("file_path")))
    return calls.describe_edit(use, files, diff)


def _subagent(use: ToolUse, files: FileTracker) -> Call:
    found = _TASK_RESULT.search(string(use.output))
    report = found[1] if found else use.output
    call = calls.subagent_call(use.input.get("description"), use.input.get("prompt"), report)
    return calls.in_background(call) if use.details.get("background") else call


def _ask(use: ToolUse, files: FileTracker) -> Call:
    return calls.ask_call(use, items(use.details.get("answers")))


def _skill(use: ToolUse, files: FileTracker) -> Call:
    """Describe a skill's use without its result, which may be the whole text of one of ours."""
    return Call("other", f"Skill {clean(use.input.get('name'))}")


class Opencode(Host):
    name = "opencode"
    title = "opencode"
    installer_class = "backtrail.hosts.opencode.install.OpencodeInstaller"
    resume_command = "opencode --session"
    history_class = "backtrail.hosts.opencode.history.OpencodeHistory"
    shell_marks = ("OPENCODE",)
    instruction_files = ("AGENTS.md",)  # It loads CLAUDE.md only where there is none.
    hooks = COMMON_HOOKS | {
        "UserPromptSubmit": Hook("user_prompt", _read_prompt),
        "PreToolUse": before("bash|edit|write|apply_patch", _read_call),
        "PostToolUse": Hook("tool_use", _read_call),
        "Stop": Hook("stop", _read_reply),
        "Refusal": Hook("tool_use", _read_refusal),
        "Narration": Hook("stop", _read_narration),
    }
    tool_names = _TOOL_NAMES
    describers = calls.COMMON_DESCRIBERS | {
        "Read": _read,
        "Edit": _edit,
        "apply_patch": calls.describe_patch,
        "Agent": _subagent,
        "AskUserQuestion": _ask,
        "Skill": _skill,
    }
    error_patterns = {
        "declined": r"The user (?:rejected permission|dismissed this|has specified a rule)"
    }

    def user_folder(self, env: Mapping[str, str] = os.environ) -> Path:
        return Path(env.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")

    def read_hook(self, home: Home, envelope: Envelope, payload: Json) -> Moment:
        moment = super().read_hook(home, envelope, payload)
        moment.headless = payload.get("mode") == "run" or is_unattended(payload.get("permission"))
        return moment
