"""Qwen Code's tools, which began as Gemini CLI's."""

from __future__ import annotations

import re

from backtrail.base.json_values import Json, items, mapping, string
from backtrail.hosts import shared_tools
from backtrail.hosts.gemini import tools as geminis

DECLINED = re.compile(
    r".{0,200}(?:Reason: User did not allow|permission was declined|denied by permission rules)"
)
INTERRUPTED = re.compile(r".{0,200}\[Operation Cancelled\]")

# It runs these by itself, to keep its own memory and skills.
OWN_AGENTS = ("managed-auto-memory-", "managed-skill-")
NAMES = {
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
# What follows a command's last field is from hooks, or advice for the model.
_RUN = re.compile(r"(?s)Command: .*\nProcess Group PGID: (?:\(none\)|\d+)")


def shared_call(name: str, given: Json, response: Json) -> Json:
    """`response` has `llmContent` and `returnDisplay`, or `error`."""
    if name == "tool_call":  # how the model calls a tool that it had to search for
        name, given = string(given.get("name")), mapping(given.get("arguments"))
    shown, text = mapping(response.get("returnDisplay")), string(response.get("llmContent"))
    if name == "run_shell_command" and (run := _RUN.match(string(response.get("error")) or text)):
        response = {"llmContent": run[0]}
    elif name == "write_file" and not shown.get("originalContent"):
        response = response | {"returnDisplay": {"isNewFile": True}}
    call = geminis.shared_call(NAMES.get(name, name), given, response)
    if name == "run_shell_command" and text.startswith("Background shell started"):
        call["tool_response"] = shared_tools.STILL_RUNNING
    elif name == "agent" and shown.get("status") == "background":
        call["tool_response"] = {"isAsync": True}
    elif name == "ask_user_question":
        answers = map(mapping, items(shown.get("answers")))
        call["tool_response"] = {
            "answers": {str(a.get("question")): a.get("answer") for a in answers}
        }
    elif name == "skill":  # its whole text, which may be one of ours
        call["tool_response"] = ""
    return call
