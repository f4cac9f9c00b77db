"""Copilot CLI's tools. Hooks get most under Claude Code's names, but with their own arguments."""

from __future__ import annotations

import json
import re

from backtrail.base.json_values import Json, mapping, string
from backtrail.base.uids import stable_uid
from backtrail.events.call import Call
from backtrail.hosts import shared_tools, talk
from backtrail.hosts.calls import ToolUse
from backtrail.hosts.codex import tools as codex_tools
from backtrail.hosts.host import Describer
from backtrail.privacy.cleaning import clean

# As the transcript has them.
NAMES = {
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
_FILE_ARGUMENTS = {
    "path": "file_path",
    "old_str": "old_string",
    "new_str": "new_string",
    "file_text": "content",
}
_EXIT = re.compile(r"\n*<(?:shellId: [^\n]{1,80} completed|exited) with exit code (\d{1,3})>\Z")
_GOES_ON = re.compile(r"(?m)^<command (?:started in|with shellId)[^\n]*\Z")


def call_id(time: str, given: object) -> str:
    """From the time of its hook, which the transcript shows too."""
    return stable_uid(time, json.dumps(given, sort_keys=True))


def shared_call(name: str, given: object, text: str, error: str | None, diff: str = "") -> Json:
    """The fields of a tool hook's payload."""
    tool = NAMES.get(name) or re.sub(r"^(.+)-([^-]+)$", r"mcp__\1__\2", name[:200])
    if isinstance(given, str) and tool in ("Edit", "apply_patch"):
        tool, given = "apply_patch", {"input": given}
    elif tool in ("Read", "Edit", "Write"):
        given = {_FILE_ARGUMENTS.get(key, key): value for key, value in mapping(given).items()}
    call = {"hook_event_name": "PostToolUse", "tool_name": tool, "tool_input": given}
    if error is not None:
        return call | {"hook_event_name": "PostToolUseFailure", "error": error}
    if tool == "Bash" and (end := _EXIT.search(text, max(len(text) - 200, 0))):
        return call | shared_tools.ended_run(text[: end.start()], int(end[1]))
    if tool == "Bash" and _GOES_ON.search(text):
        return call | {"tool_response": shared_tools.STILL_RUNNING}
    if tool == "Edit":
        return call | {"tool_response": shared_tools.patched(diff)}
    return call | {"tool_response": {"content": text} if tool == "Agent" else text}


def _ask(use: ToolUse) -> Call:
    asked = clean(use.input.get("message") or use.input.get("question"))
    said = re.match(r"(?s)User (?:responded|selected):\s*(.+)", string(use.response))
    return Call("ask", f"Ask: {asked}", talk.decision(clean(said[1]), asked) if said else "")


DESCRIBERS: dict[str, Describer] = {
    **shared_tools.DESCRIBERS,
    "AskUserQuestion": _ask,
    "apply_patch": codex_tools.DESCRIBERS["apply_patch"],
}
