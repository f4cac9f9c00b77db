"""Real Claude Code transcripts, played through capture as the hook payloads that they stand for."""

import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from backtrail.edge.event import Envelope
from tests.support.memory import Memory

Row = dict[str, Any]


def play(memory: Memory, projects: Path) -> None:
    """`projects` is laid out like ~/.claude/projects."""
    events = [event for path in sorted(projects.rglob("*.jsonl")) for event in _events(path)]
    folders: dict[str, str] = {}
    for row, payload in sorted(events, key=lambda event: event[0]["timestamp"]):
        folder = folders.setdefault(row["sessionId"], "/" + row["cwd"].lstrip("/-"))
        at = datetime.fromisoformat(row["timestamp"]).timestamp()
        common = {"session_id": row["sessionId"], "cwd": folder, "agent_id": row.get("agentId")}
        envelope = Envelope(row["uuid"], at, {"CLAUDE_PROJECT_DIR": folder})
        memory.services.intake.receive(envelope, common | payload)


def _events(path: Path) -> Iterator[tuple[Row, Row]]:
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    rows = [row for row in rows if row["type"] in ("user", "assistant") and not row.get("isMeta")]
    if len(rows) < 2:  # the client warming up
        return
    calls: dict[str, Row] = {}
    reply: list[tuple[Row, Row]] = []
    for row in rows:
        content = row["message"]["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        if text and row["type"] == "assistant":
            name = "SubagentStop" if row["isSidechain"] else "Stop"
            reply = [(row, {"hook_event_name": name, "last_assistant_message": text})]
        elif text and not row["isSidechain"]:
            yield from reply
            reply = []
            yield row, {"hook_event_name": "UserPromptSubmit", "prompt": text}
        for block in blocks:
            if block["type"] == "tool_use":
                calls[block["id"]], reply = block, []
            elif block["type"] == "tool_result":
                yield row, _call(calls[block["tool_use_id"]], block, row)
    yield from reply


def _call(use: Row, result: Row, row: Row) -> Row:
    call = {"tool_name": use["name"], "tool_input": use["input"], "tool_use_id": use["id"]}
    if result.get("is_error"):
        return call | {"hook_event_name": "PostToolUseFailure", "error": result["content"]}
    response = row.get("toolUseResult", result["content"])
    return call | {"hook_event_name": "PostToolUse", "tool_response": response}
