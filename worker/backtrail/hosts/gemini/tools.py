"""Gemini CLI's tools. Most are Claude Code's under other names, and are described as those are."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress

from backtrail.base.json_values import Json, items, mapping, string
from backtrail.events.call import Call
from backtrail.hosts import shared_tools
from backtrail.hosts.calls import ToolUse, as_text
from backtrail.hosts.host import Describer

NAMES = {
    "run_shell_command": "Bash",
    "read_file": "Read",
    "replace": "Edit",
    "write_file": "Write",
    "grep_search": "Grep",
    "search_file_content": "Grep",
    "glob": "Glob",
    "web_fetch": "WebFetch",
    "google_web_search": "WebSearch",
    "read_mcp_resource": "ReadMcpResource",
    "write_todos": "TodoWrite",
    "invoke_agent": "Agent",
    "ask_user": "AskUserQuestion",
}

_WRAPPER = re.compile(r"(?m)^</?untrusted_context(?: source=\"[\w-]*\")?>$\n?")
_BEFORE_OUTPUT = re.compile(r"(?s)\A(?:Command: .*?\nDirectory: [^\n]*\n)?Output: (?:\(empty\))?")
_AFTER_OUTPUT = re.compile(
    r"(?:\nError: \(none\))?(?:\nExit Code: (?:(\d{1,3})|\(none\)))?(?:\nSignal: (.{1,20}))?"
    r"(?:\nBackground PIDs: .{1,200})?(?:\nProcess Group PGID: .{1,20})?\Z"
)


def shared_call(name: str, given: Json, response: Json) -> Json:
    """The fields of a tool hook's payload.

    `response` has `llmContent`, `returnDisplay` and maybe `error`. A name that is not among
    `NAMES` passes as it is, so it may be one of the shared format already.
    """
    tool = NAMES.get(name) or re.sub(r"^mcp_([^_]+)_", r"mcp__\1__", name)
    text, shown = _text_of(response.get("llmContent")), mapping(response.get("returnDisplay"))
    call = {"hook_event_name": "PostToolUse", "tool_name": tool, "tool_input": _input(tool, given)}
    if error := response.get("error"):
        text = _text_of(mapping(error).get("message") or error)
    if tool == "Bash":
        return call | _run(text, has_failed=bool(error))
    if error:
        return call | {"hook_event_name": "PostToolUseFailure", "error": text}
    return call | {"tool_response": _result(tool, given, text, shown)}


def without_hook_context(text: str) -> str:
    """What hooks gave the model. It has its `<` escaped."""
    return re.sub(r"<hook_context>[^<]*</hook_context>", "", text)


def _text_of(content: object) -> str:
    parts = (mapping(part).get("text", part) for part in items(content) or [content])
    text = "\n".join("(media)" if "inlineData" in mapping(p) else as_text(p) for p in parts)
    return _WRAPPER.sub("", without_hook_context(text)).strip("\n")


def _input(tool: str, given: Json) -> Json:
    if tool == "TodoWrite":
        todos = map(mapping, items(given.get("todos")))
        return {"todos": [{"content": todo.get("description"), **todo} for todo in todos]}
    if tool == "Agent":
        return {"description": given.get("agent_name"), **given}
    if tool in ("Grep", "Glob"):
        return {"path": given.get("dir_path"), **given}
    return {"file_path": given["absolute_path"], **given} if "absolute_path" in given else given


def _run(text: str, has_failed: bool) -> Json:
    if text.startswith("Command moved to background"):
        return {"tool_response": shared_tools.STILL_RUNNING}
    if text.startswith("Command was cancelled by user"):
        return {"hook_event_name": "PostToolUseFailure", "error": text, "is_interrupt": True}
    if not (start := _BEFORE_OUTPUT.match(text)) and not text.startswith("Output too large"):
        if has_failed or text.startswith("Command was automatically cancelled"):
            return {"hook_event_name": "PostToolUseFailure", "error": text}
        return {"tool_response": text}
    end = _AFTER_OUTPUT.search(text, max(len(text) - 400, 0))
    assert end  # each of its parts may be missing
    output = text[start.end() if start else 0 : end.start()]
    if end[2] not in (None, "(none)", "0"):
        return {"hook_event_name": "PostToolUseFailure", "error": f"{output}\nSignal: {end[2]}"}
    return shared_tools.ended_run(output, int(end[1] or 0))


def _result(tool: str, given: Json, text: str, shown: Json) -> object:
    if tool in ("Edit", "Write"):
        diff = "" if shown.get("isNewFile") else string(shown.get("fileDiff"))
        return shared_tools.patched(diff, string(shown.get("originalContent")))
    if tool == "AskUserQuestion":
        return {"answers": _answers(items(given.get("questions")), text)}
    return {"content": text} if tool == "Agent" else text


def _answers(questions: list[object], text: str) -> Json:
    """It numbers them."""
    numbered: Json = {}
    with suppress(ValueError, RecursionError):
        numbered = mapping(mapping(json.loads(text)).get("answers"))
    asked = (string(mapping(question).get("question")) for question in questions)
    return {question: numbered.get(str(number)) for number, question in enumerate(asked)}


def _bash(use: ToolUse) -> Call:
    if folder := string(use.input.get("dir_path") or use.input.get("directory")):
        use.cwd = os.path.normpath(os.path.join(use.cwd, folder.replace("\0", "")))
    return shared_tools.run(use)


DESCRIBERS: dict[str, Describer] = {**shared_tools.DESCRIBERS, "Bash": _bash}
