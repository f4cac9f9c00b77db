"""Codex's transcripts. Newer clients list finished items; older ones, only calls and outputs."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress

from backtrail.base.json_values import Json, items, mapping, string
from backtrail.hosts.history import Moment, time_of

_OUTPUT_HEADER = re.compile(r"(?s)(?:Chunk ID|Exit code|Wall time):.*?Output:\n")


def moments(rows: Iterable[Json]) -> Iterator[Moment]:
    common: Json = {"turn_id": None}
    calls: dict[str, Json] = {}
    git: Json = {}
    headless, has_items = False, False
    reply: Moment | None = None
    for number, row in enumerate(rows):
        data, at = mapping(row.get("payload")), time_of(row)
        kind, item, fields = data.get("type"), mapping(data.get("item")), None
        if row.get("type") == "session_meta" and "session_id" not in common:
            common |= {
                "session_id": data.get("session_id") or data.get("id"),
                "cwd": data.get("cwd"),
            }
            git, headless = mapping(data.get("git")), data.get("source") == "exec"
            if "subagent" in mapping(data.get("source")):
                common["agent_id"] = data.get("id")
        common["turn_id"] = data.get("turn_id") or common["turn_id"]
        has_items = has_items or item.get("type") == "UserMessage"
        if item:
            fields = _of_item(item)
            calls.pop(string(item.get("id")), None)
        elif kind in ("user_message", "agent_message") and not has_items:
            fields = _message(kind == "user_message", string(data.get("message")))
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            calls[string(data.get("call_id"))] = data
        elif string(kind).endswith("_call_output") and (
            call := calls.pop(string(data.get("call_id")), None)
        ):
            # A script's commands are items of their own.
            fields = _of_call(call, data.get("output")) if call.get("name") != "exec" else None
        if reply and (kind == "task_complete" or "prompt" in (fields or {})):
            yield reply
            reply = None
        if fields and "agent_id" in common and "last_assistant_message" in fields:
            fields["hook_event_name"] = "SubagentStop"
        if fields and at is not None:
            moment = Moment(
                f"{at}-{number}",
                at,
                common | fields,
                branch=string(git.get("branch")) or None,
                headless=headless,
                remote=string(git.get("repository_url")),
                commit=string(git.get("commit_hash")),
            )
            reply = moment if "last_assistant_message" in fields else None
            if not reply:
                yield moment
    if reply:
        yield reply


def _message(is_users: bool, text: str) -> Json:
    if is_users:
        return {"hook_event_name": "UserPromptSubmit", "prompt": text}
    return {"hook_event_name": "Stop", "last_assistant_message": text}


def _of_item(item: Json) -> Json | None:
    kind, failed = item.get("type"), item.get("status") in ("failed", "declined")
    if kind in ("UserMessage", "AgentMessage"):
        parts = (string(mapping(part).get("text")) for part in items(item.get("content")))
        return _message(kind == "UserMessage", "\n".join(filter(None, parts)))
    if kind == "CommandExecution":
        given = {"command": _command(item.get("command"))}
        run = _tool("Bash", item.get("id"), given, item.get("aggregated_output"), failed)
        return run | {"exit_code": item.get("exit_code")}
    if kind == "FileChange":
        patch = "\n".join(
            _change(path, mapping(c)) for path, c in mapping(item.get("changes")).items()
        )
        return _tool("apply_patch", item.get("id"), {"command": patch}, item.get("stderr"), failed)
    if kind == "McpToolCall":
        name = f"mcp__{item.get('server')}__{item.get('tool')}"
        return _tool(name, item.get("id"), item.get("arguments"), item.get("result"), failed)
    return None


def _of_call(call: Json, output: object) -> Json:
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
    run = _tool(name, call.get("call_id"), given, text or output, bool(exit_code))
    return run | {"exit_code": exit_code}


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
