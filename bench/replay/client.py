"""The hooks that Claude Code fired while it wrote a transcript.

This shares no code with the importer's reader, so that the two can be compared.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from backtrail.hosts.history import time_of
from bench.replay.corpus import Row, Session

_FIRES_NO_HOOK = ("<command-name>", "<local-command-", "<bash-", "Caveat: ", "[Request interrupted")
_FROM_A_PROGRAM = (
    "<task-notification",
    "<teammate-message",
    "<system-reminder",
    "Stop hook feedback",
)
_NOT_A_PERSONS = ("isMeta", "isSidechain", "isCompactSummary")
# Declined, interrupted or invalid: the call never ran.
_NEVER_RAN = re.compile(
    r"The user doesn't want|Permission to use|\[Request interrupted"
    r"|<tool_use_error>(?!File does not exist|Path does not exist)"
)


@dataclass
class Step:
    """Rows reach the transcript, and then a hook fires."""

    session: Session
    at: float
    branch: str
    rows: list[Row]
    payload: Row


class Client:
    def __init__(self, session: Session, folder: Path, transcript: Path) -> None:
        self._session, self._folder, self._transcript = session, str(folder), transcript
        self._at, self._cwd = session.start, self._folder
        self._branch = next((r["gitBranch"] for r in session.rows if r.get("gitBranch")), "main")
        self._written: list[Row] = []
        self._calls: dict[str, Row] = {}
        self._prompt_id: str | None = None
        self._reply: list[str] = []
        self._message_id = None

    def steps(self) -> Iterator[Step]:
        yield self._fire("SessionStart", source="startup")
        for row in map(self._moved, self._session.rows):
            if row.get("isSidechain"):
                self._written.append(row)
            elif row.get("type") == "user" and not row.get("isMeta"):
                yield from self._user(row)
            elif row.get("subtype") == "compact_boundary":
                yield from self._stop()
                yield self._fire("PreCompact", trigger="auto")
                self._write(row)
            else:
                yield from self._other(row)
        yield from self._stop()
        yield self._fire("SessionEnd", reason="prompt_input_exit")

    def _other(self, row: Row) -> Iterator[Step]:
        if row.get("subtype") in ("stop_hook_summary", "turn_duration"):
            yield from self._stop()
        if row.get("type") != "assistant":
            self._written.append(row)
            return
        self._write(row)
        message = row["message"]
        if message.get("id") != self._message_id:
            self._reply, self._message_id = [], message.get("id")
        for block in _blocks(row):
            if block.get("type") == "tool_use":
                self._calls[block["id"]], self._reply = block, []
            elif block.get("text") and message.get("model") != "<synthetic>":
                self._reply.append(block["text"])

    def _user(self, row: Row) -> Iterator[Step]:
        text = "\n".join(filter(None, (block.get("text") for block in _blocks(row))))
        if text.startswith("[Request interrupted"):
            self._reply = []  # Esc fires no Stop
        if row.get("isCompactSummary"):
            self._write(row)
            yield self._fire("SessionStart", source="compact")
            yield self._fire("PostCompact", compact_summary=text.split("Summary:\n", 1)[-1])
            return
        results = [block for block in _blocks(row) if block.get("tool_use_id") in self._calls]
        if text and not results and not text.startswith(_FIRES_NO_HOOK):
            yield from self._stop()
            self._note_place(row)
            self._prompt_id = row.get("promptId") or row["uuid"]
            yield self._fire("UserPromptSubmit", prompt=_as_typed(text))
        self._note_place(row)
        for result in results:
            yield from self._call(self._calls.pop(result["tool_use_id"]), result, row)
        self._write(row)

    def _call(self, use: Row, result: Row, row: Row) -> Iterator[Step]:
        call = {"tool_name": use["name"], "tool_input": use["input"], "tool_use_id": use["id"]}
        content = result.get("content") or ""
        text = (
            content if isinstance(content, str) else "\n".join(b.get("text", "") for b in content)
        )
        if not result.get("is_error"):
            yield self._fire("PostToolUse", tool_response=row.get("toolUseResult") or text, **call)
        elif not _NEVER_RAN.match(text):
            yield self._fire("PostToolUseFailure", error=text, **call)

    def _stop(self) -> Iterator[Step]:
        if self._reply:
            yield self._fire("Stop", last_assistant_message="\n".join(self._reply))
        self._reply = []

    def _write(self, row: Row) -> None:
        self._note_place(row)
        self._written.append(row)

    def _note_place(self, row: Row) -> None:
        self._at = max(self._at, time_of(row) or 0)
        self._cwd = row.get("cwd") or self._cwd
        self._branch = (row.get("gitBranch") or "").removeprefix("HEAD") or self._branch

    def _fire(self, event: str, **fields: object) -> Step:
        common = {"session_id": self._session.id, "cwd": self._cwd, "prompt_id": self._prompt_id}
        common |= {"hook_event_name": event, "transcript_path": str(self._transcript)}
        rows, self._written = self._written, []
        branch = self._branch if self._branch != "HEAD" else "main"
        return Step(self._session, self._at, branch, rows, common | fields)

    def _moved(self, row: Row) -> Row:
        """Into the scratch checkout. Talk stays as it is, since a message's uid hashes it."""
        if "sessionId" in row:  # a file may go on under a second id, which labels do not know
            row = row | {"sessionId": self._session.id}
        if row.get("type") == "progress":
            return row
        is_talk = all(block.get("type") in ("text", "thinking") for block in _blocks(row))
        talk = {name: row[name] for name in ("message", "content") if is_talk and name in row}
        old, new = (json.dumps(path)[1:-1] for path in (self._session.cwd, self._folder))
        return dict(json.loads(json.dumps(row).replace(old, new))) | talk


def is_a_prompt(row: Row) -> bool:
    """Return whether the row begins a turn with a message that a person sent."""
    if row.get("type") != "user" or any(map(row.get, _NOT_A_PERSONS)):
        return False
    texts = [block["text"].lstrip() for block in _blocks(row) if block.get("text")]
    return any(not text.startswith((*_FIRES_NO_HOOK, *_FROM_A_PROGRAM)) for text in texts)


def typed_in(session: Session) -> Iterator[str]:
    """Yield what the person sent: prompts, also queued ones, reasons for declining, and answers."""
    for row in session.rows:
        if is_a_prompt(row):
            yield from (_as_typed(block.get("text") or "") for block in _blocks(row))
        queued = row.get("content") or (row.get("attachment") or {}).get("prompt")
        if row.get("type") in ("queue-operation", "attachment") and queued:
            text = (
                queued if isinstance(queued, str) else " ".join(b.get("text", "") for b in queued)
            )
            yield "" if text.lstrip().startswith(('{"', *_FROM_A_PROGRAM)) else text
        for result in (b for b in _blocks(row) if b.get("type") == "tool_result"):
            said = result.get("content")
            if isinstance(said, str) and (_NEVER_RAN.match(said) or "answered" in said[:60]):
                yield said
        if isinstance(outcome := row.get("toolUseResult"), dict):
            yield from map(str, (outcome.get("answers") or {}).values())


def _blocks(row: Row) -> list[Row]:
    content = (row.get("message") or {}).get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _as_typed(text: str) -> str:
    if not text.startswith("<command-message>"):
        return text
    parts = re.findall(r"(?s)<command-(?:name|args)>(.*?)</command-", text)
    return " ".join(parts).strip()
