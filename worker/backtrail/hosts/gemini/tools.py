"""Gemini CLI's tools, which Qwen Code has inherited."""

from __future__ import annotations

import re

from backtrail.base.json_values import Json, items, mapping, parsed, string
from backtrail.events.call import Call
from backtrail.hosts import calls
from backtrail.hosts.calls import FileTracker
from backtrail.hosts.moments import ToolUse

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
    r"(?:\nError: \(none\))?(?:\nExit Code: (?:(?P<code>\d{1,3})|\(none\)))?"
    r"(?:\nSignal: (?P<signal>.{1,20}))?"
    r"(?:\nBackground PIDs: .{1,200})?(?:\nProcess Group PGID: .{1,20})?\Z"
)


def stored_name(name: str) -> str:
    return NAMES.get(name) or re.sub(r"^mcp_([^_]+)_", r"mcp__\1__", name)


def tool_use(
    tool: str, id: str, given: Json, content: object, display: object, error: object
) -> ToolUse:
    """`content` is the result as the model got it, and `display` as the user saw it."""
    if "absolute_path" in given:  # Older versions call the argument so.
        given = {"file_path": given["absolute_path"], **given}
    text = _text_of((mapping(error).get("message") or error) if error else content)
    use = ToolUse(tool, id, given, text, "failed" if error else "ok", details=mapping(display))
    if tool == "Bash":
        use.folder = string(given.get("dir_path") or given.get("directory"))
        _read_report(use, text)
    return use


def without_hook_context(text: str) -> str:
    """Leave out what hooks gave the model. The client has escaped each `<` in it."""
    return re.sub(r"<hook_context>[^<]*</hook_context>", "", text)


def _text_of(content: object) -> str:
    parts = (mapping(part).get("text", part) for part in items(content) or [content])
    texts = ("(media)" if "inlineData" in mapping(part) else calls.as_text(part) for part in parts)
    return _WRAPPER.sub("", without_hook_context("\n".join(texts))).strip("\n")


def _read_report(use: ToolUse, report: str) -> None:
    """Set a command's output and outcome from the report that the model got."""
    start = _BEFORE_OUTPUT.match(report)
    if report.startswith("Command moved to background"):
        use.outcome = "background"
    elif report.startswith("Command was cancelled by user"):
        use.outcome = "interrupted"
    elif report.startswith("Command was automatically cancelled"):
        use.outcome = "failed"
    elif start or report.startswith("Output too large"):
        end = _AFTER_OUTPUT.search(report, max(len(report) - 400, 0))
        assert end  # Each of its parts may be missing.
        output = report[start.end() if start else 0 : end.start()]
        if end["signal"] in (None, "(none)", "0"):
            use.end_run(output, int(end["code"] or 0))
        else:
            use.output, use.outcome = f"{output}\nSignal: {end['signal']}", "failed"


def diff_shown(use: ToolUse) -> str:
    hunks = [] if use.details.get("isNewFile") else calls.hunks_in(use.details.get("fileDiff"))
    return calls.diff_of(hunks, string(use.details.get("originalContent")))


def _edit(use: ToolUse, files: FileTracker) -> Call:
    return calls.describe_edit(use, files, diff_shown(use))


def _write(use: ToolUse, files: FileTracker) -> Call:
    return calls.describe_write(use, files, diff_shown(use))


def _search(use: ToolUse, files: FileTracker) -> Call:
    folder = use.input.get("path", use.input.get("dir_path"))
    return calls.search_call(use, files, folder, use.output)


def _subagent(use: ToolUse, files: FileTracker) -> Call:
    description = use.input.get("description", use.input.get("agent_name"))
    return calls.subagent_call(description, use.input.get("prompt"), use.output)


def _todos(use: ToolUse, files: FileTracker) -> Call:
    todos = map(mapping, items(use.input.get("todos")))
    return calls.tasks_call(
        (todo.get("status"), todo.get("content", todo.get("description"))) for todo in todos
    )


def _ask(use: ToolUse, files: FileTracker) -> Call:
    by_number = mapping(mapping(parsed(use.output)).get("answers"))
    numbers = range(len(calls.questions_of(use)))
    return calls.ask_call(use, [by_number.get(str(number)) for number in numbers])


DESCRIBERS = calls.COMMON_DESCRIBERS | {
    "Edit": _edit,
    "Write": _write,
    "Grep": _search,
    "Glob": _search,
    "Agent": _subagent,
    "TodoWrite": _todos,
    "AskUserQuestion": _ask,
}
