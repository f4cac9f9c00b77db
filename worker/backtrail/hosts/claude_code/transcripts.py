"""Claude Code's transcripts, of old clients and new. Rows of unknown types are bookkeeping."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from backtrail.base.json_values import Json, items, mapping, string
from backtrail.hosts.history import Moment, time_of

_COMMAND = re.compile(
    r"(?s)<command-message>.*?<command-name>(.*?)</command-name>(?:\s*<command-args>(.*?)</)?"
)
# Typed at the client and not at the agent, or written by the client. No hook fires for these.
_NOT_A_TURN = ("<command-name>", "<local-command-", "<bash-", "[Request interrupted", "Caveat: ")


def moments(rows: Iterable[Json]) -> Iterator[Moment]:
    calls: dict[str, Json] = {}
    reply: Moment | None = None
    last_id, turn, has_begun = None, None, set[object]()
    for row in rows:
        attachment, message = mapping(row.get("attachment")), mapping(row.get("message"))
        is_queued = attachment.get("type") == "queued_command"  # typed while the agent worked
        if (row.get("type") not in ("user", "assistant") and not is_queued) or row.get("isMeta"):
            continue
        if (at := time_of(row)) is None:
            continue
        content = attachment.get("prompt") if is_queued else message.get("content")
        blocks = (
            [{"text": content}] if isinstance(content, str) else list(map(mapping, items(content)))
        )
        text = "\n".join(filter(None, (string(block.get("text")) for block in blocks)))
        subagent = row.get("agentId") or "sidechain" if row.get("isSidechain") else None
        is_said = text and row["type"] != "assistant" and not text.startswith(_NOT_A_TURN)
        if is_said and not subagent and not row.get("isCompactSummary"):
            turn = row.get("promptId") or row.get("uuid")
        elif subagent:
            turn = row.get("promptId") or turn
        common = {"session_id": row.get("sessionId"), "cwd": row.get("cwd"), "prompt_id": turn}
        now = Moment(
            string(row.get("uuid")) or str(at),
            at,
            common | {"agent_id": subagent},
            string(row.get("gitBranch")).removeprefix("HEAD") or None,
            string(row.get("entrypoint")).startswith("sdk"),
        )
        if row["type"] == "assistant":
            if text and not row.get("isApiErrorMessage") and message.get("model") != "<synthetic>":
                if reply and last_id and message.get("id") == last_id:
                    text = f"{reply.payload['last_assistant_message']}\n{text}"
                name = "SubagentStop" if subagent else "Stop"
                reply, last_id = _as(now, name, last_assistant_message=text), message.get("id")
                reply = reply if not subagent or subagent in has_begun else None  # a warm-up
            for block in blocks:
                if block.get("type") == "tool_use":
                    calls[string(block.get("id"))], reply = block, None
                    has_begun.add(subagent)
            continue
        for block in blocks:
            if use := calls.pop(string(block.get("tool_use_id")), None):
                yield _call(now, use, block, row.get("toolUseResult") if len(blocks) == 1 else None)
        if not is_said:
            continue
        if reply:
            yield reply
        reply = None
        if subagent and text != "Warmup":
            has_begun.add(subagent)
            yield _as(now, "SubagentStart")
        elif row.get("isCompactSummary"):
            yield _as(now, "PostCompact", compact_summary=text.split("Summary:\n", 1)[-1])
        elif not subagent:
            command = _COMMAND.match(text)
            yield _as(
                now,
                "UserPromptSubmit",
                prompt=" ".join(command.groups("")).strip() if command else text,
            )
    if reply:
        yield reply


def _call(now: Moment, use: Json, result: Json, details: object) -> Moment:
    call = {
        "tool_name": use.get("name"),
        "tool_input": use.get("input"),
        "tool_use_id": use.get("id"),
    }
    content = result.get("content")
    text = string(content) or "\n".join(string(mapping(b).get("text")) for b in items(content))
    if result.get("is_error"):
        return _as(now, "PostToolUseFailure", error=text, **call)
    return _as(now, "PostToolUse", tool_response=details or text, **call)


def _as(now: Moment, event: str, **fields: object) -> Moment:
    return replace(now, payload={**now.payload, "hook_event_name": event, **fields})
