"""The calls in a transcript, as payloads. Newer clients list items; older, calls and outputs."""

import json
import re
import shlex
from contextlib import suppress

from backtrail.base.json_values import Json, items, mapping, string
from backtrail.hosts.codex import tools

_OUTPUT_HEADER = re.compile(r"(?s)(?:Chunk ID|Exit code|Wall time):.*?Output:\n")


def of_item(item: Json, call: Json) -> Json | None:
    """`call` is empty if a script made it."""
    kind, failed = item.get("type"), item.get("status") in ("failed", "declined")
    verdict = {"is_declined": item.get("status") == "declined"}
    if kind == "CommandExecution":
        given = {"command": _command(item.get("command"))}
        run = _tool("Bash", item.get("id"), given, item.get("aggregated_output"), failed)
        return run | verdict | {"exit_code": item.get("exit_code")}
    if kind == "FileChange":
        patch = "\n".join(
            _change(path, mapping(c)) for path, c in mapping(item.get("changes")).items()
        )
        given = {"command": call.get("input") or patch}  # hooks get it as the model wrote it
        return _tool("apply_patch", item.get("id"), given, item.get("stderr"), failed) | verdict
    if kind == "McpToolCall":
        name = f"mcp__{item.get('server')}__{item.get('tool')}"
        return _tool(name, item.get("id"), item.get("arguments"), item.get("result"), failed)
    return None


def of_call(call: Json, output: object) -> Json:
    name, text = string(call.get("name")), string(output)
    given = (
        mapping(call.get("action"))
        or _object(call.get("arguments"))
        or {"command": call.get("input")}
    )
    status = re.search(
        r"(?:exited with code|Exit code:|\"exit_code\":) ?(\d+)", text[:300] + text[-200:]
    )
    text = string(_object(text).get("output")) or _OUTPUT_HEADER.sub("", text, count=1)
    if name in ("", "shell", "shell_command", "exec_command"):
        name, given = "Bash", {"command": _command(given.get("cmd") or given.get("command"))}
    elif namespace := string(call.get("namespace")):
        name = f"{namespace}__{name}"
    exit_code = int(status[1]) if status else None
    has_ended_early = tools.DECLINED.match(text) or tools.INTERRUPTED.match(text)
    run = _tool(
        name, call.get("call_id"), given, text or output, bool(exit_code or has_ended_early)
    )
    return run | {"exit_code": exit_code}


def is_partial(call: Json, output: object) -> bool:
    """A piece of a slow command's output. The item that follows has the whole."""
    is_running = "Process running with session ID" in string(output).partition("Output:")[0]
    return is_running or call.get("name") == "write_stdin"


def _tool(name: str, call_id: object, given: object, result: object, failed: bool) -> Json:
    call = {"tool_name": name, "tool_use_id": call_id, "tool_input": given}
    if failed:
        return call | {"hook_event_name": "PostToolUseFailure", "error": result}
    return call | {"hook_event_name": "PostToolUse", "tool_response": result}


def _change(path: str, change: Json) -> str:
    added = "\n".join(f"+{line}" for line in string(change.get("content")).splitlines())
    body = added if change.get("type") == "add" else string(change.get("unified_diff"))
    return f"*** Update File: {path}\n{body}"


def _command(given: object) -> str:
    words = list(map(str, items(given)))
    return (
        words[2]
        if len(words) == 3 and words[1] in ("-lc", "-c")
        else string(given) or shlex.join(words)
    )


def _object(text: object) -> Json:
    with suppress(ValueError, RecursionError):
        return mapping(json.loads(string(text)))
    return {}
