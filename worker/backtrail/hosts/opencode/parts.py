"""The parts of opencode's messages, as payloads. Its plugin and its database give the same ones."""

from __future__ import annotations

import os
import re

from backtrail.base.json_values import Json, items, mapping, string

NAMES = {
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
_ARGUMENTS = {"filePath": "file_path", "oldString": "old_string", "newString": "new_string"}
_REASON = re.compile(r"(?s)The user rejected permission [^\n]*? following feedback: (.*)")
_ABORTED = re.compile(r"User aborted the command\n</shell_metadata>")
_ONE_ARGUMENT = re.compile(r'(?s)"((?:[^"]|(?<=\\)")*)"')


def is_unattended(permission: object) -> bool:
    """`opencode run` forbids its session to ask questions."""
    return {"permission": "question", "pattern": "*", "action": "deny"} in items(permission)


def prompt(parts: object) -> Json:
    """Attached files and hints are parts too, which are marked as synthetic."""
    typed = (one for one in map(mapping, items(parts)) if not one.get("synthetic"))
    text = "\n".join(filter(None, (string(one.get("text") or one.get("prompt")) for one in typed)))
    if " " in text and (quoted := _ONE_ARGUMENT.fullmatch(text)):  # by `opencode run`
        text = quoted[1].replace('\\"', '"')
    return {"hook_event_name": "UserPromptSubmit", "prompt": text}


def call(part: Json, folder: str) -> Json:
    state = mapping(part.get("state"))
    given, facts = mapping(state.get("input")), mapping(state.get("metadata"))
    name, output = _name(string(part.get("tool")), given), string(state.get("output"))
    # Some providers number their calls anew in each message. A command's subagent has two call ids.
    call_id = (name == "Agent" and facts.get("sessionId")) or part.get("callID")
    fields: Json = {
        "hook_event_name": "PostToolUse",
        "tool_name": name,
        "tool_use_id": call_id and f"{part.get('messageID')}:{call_id}",
        "tool_input": {_ARGUMENTS.get(key, key): value for key, value in given.items()},
        "tool_response": output,
        "exit_code": facts.get("exit"),
    }
    if name in ("Read", "Edit", "Agent", "AskUserQuestion"):
        fields["tool_response"] = facts | {"output": output}
    if workdir := string(given.get("workdir")):
        fields["cwd"] = os.path.normpath(os.path.join(folder, workdir))
    if "output" not in state or (name == "Bash" and facts.get("exit") != 0):
        fields["hook_event_name"] = "PostToolUseFailure"
        fields["error"] = output or state.get("error")
        fields["is_interrupt"] = bool(facts.get("interrupted") or _ABORTED.search(output))
    return fields


def refusal(part: Json, folder: str) -> Json | None:
    """If the user declined the call, and said why."""
    said = _REASON.match(string(mapping(part.get("state")).get("error")))
    return call(part, folder) | {"hook_event_name": "Refusal", "prompt": said[1]} if said else None


def _name(tool: str, given: Json) -> str:
    """An MCP tool is named SERVER_TOOL."""
    if tool == "read_mcp_resource" and given.get("server") == "backtrail":
        return "mcp__backtrail__resource"
    return NAMES.get(tool) or (f"mcp__{tool.replace('_', '__', 1)}" if "_" in tool else tool)
