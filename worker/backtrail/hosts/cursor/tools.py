"""Cursor's tools, in the shared format."""

from __future__ import annotations

import json
import re
from contextlib import suppress

from backtrail.base.json_values import Json, mapping, string
from backtrail.base.uids import stable_uid
from backtrail.events.call import Call
from backtrail.hosts import shared_tools
from backtrail.hosts.calls import ToolUse, as_text
from backtrail.hosts.host import Describer
from backtrail.privacy.spans import has_private

NAMES = {
    "Shell": "Bash",
    "Fetch": "WebFetch",
    "ListMcpResources": "ListMcpResourcesTool",
    "FetchMcpResource": "ReadMcpResourceTool",
}
# Cursor does not name an MCP tool's server.
_OURS = ("search", "timeline", "get_observations", "remember", "forget")
# Many servers have a `search`. Ours says one of these.
_OUR_RESULTS = re.compile(r"Evidence: (?:found|partial|none)|There are no further results")
_SILENT_FAILURE = re.compile(r"Command failed with exit code (\d{1,3})")


def shared_call(payload: Json) -> Json:
    tool = _name(string(payload.get("tool_name")), string(payload.get("tool_output")))
    given = mapping(payload.get("tool_input"))
    result: object = payload.get("tool_output")
    with suppress(ValueError, RecursionError):
        result = json.loads(string(result))
    facts = mapping(result)
    call: Json = {"tool_name": tool, "tool_input": given, "tool_response": result}
    if tool == "Grep":  # its result only repeats the pattern
        call |= {"tool_input": {"path": given.get("file_path"), **given}, "tool_response": ""}
    if payload.get("hook_event_name") == "postToolUseFailure":
        status = _SILENT_FAILURE.fullmatch(error := string(payload.get("error_message")))
        is_declined = payload.get("failure_type") == "permission_denied"
        exit_code = int(status[1]) if status else None
        return call | {"error": error, "is_declined": is_declined, "exit_code": exit_code}
    if tool == "Bash" and "shell_id" in facts:
        return call | {"tool_response": shared_tools.STILL_RUNNING}
    if tool == "Bash" and isinstance(code := facts.get("exitCode"), int):
        return call | shared_tools.ended_run(string(facts.get("output")), code)
    return call | _of_mcp(facts) if tool.startswith("mcp__") and facts else call


def shared_edit(payload: Json) -> Json:
    """From `afterFileEdit`, which alone says what changed. It has no id."""
    given = {"file_path": payload.get("file_path"), "edits": payload.get("edits")}
    call_id = stable_uid(payload.get("generation_id"), given)
    return {"tool_name": "Edit", "tool_input": given, "tool_use_id": call_id}


def _name(tool: str, output: str) -> str:
    if (name := tool.removeprefix("MCP:")) == tool:
        return NAMES.get(tool, tool)
    is_ours = _OUR_RESULTS.search(output) if name == "search" else name in _OURS
    return f"mcp__backtrail__{name}" if is_ours else f"mcp__{name}"


def _of_mcp(result: Json) -> Json:
    """It reports a call that failed as a success."""
    if "content" in result and not result.get("isError"):
        return {"tool_response": result["content"]}
    is_declined = bool(result.get("rejected") or result.get("permissionDenied"))
    error = as_text(result.get("content") or result)
    return {"hook_event_name": "PostToolUseFailure", "error": error, "is_declined": is_declined}


def _edit(use: ToolUse) -> Call:
    """Its edits do not say where they are, so any may be inside a private span."""
    path = use.place.relative(string(use.input.get("file_path")), use.cwd)
    if has_private(use.place.read(path) or ""):
        return Call("edit", f"Edit {use.touch(use.input.get('file_path'), changed=True)}")
    return shared_tools.DESCRIBERS["Edit"](use)


def _delete(use: ToolUse) -> Call:
    return Call("edit", f"Delete {use.touch(use.input.get('file_path'), changed=True)}")


DESCRIBERS: dict[str, Describer] = {**shared_tools.DESCRIBERS, "Edit": _edit, "Delete": _delete}
