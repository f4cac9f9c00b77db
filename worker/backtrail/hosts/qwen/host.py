"""Qwen Code's hooks: Claude Code's events, with Gemini CLI's tools."""

from __future__ import annotations

from typing import TYPE_CHECKING

from backtrail.base.home import Home
from backtrail.base.json_values import Json, mapping, string
from backtrail.events.call import Outcome
from backtrail.events.event import Envelope
from backtrail.hosts import scripted, stamps
from backtrail.hosts.gemini.tools import DESCRIBERS, NAMES
from backtrail.hosts.host import Circumstances, Host, Uneventful, process_id
from backtrail.hosts.qwen import prompts, tools

if TYPE_CHECKING:
    from backtrail.hosts.history import History
    from backtrail.hosts.installer import Installer

# A briefing is system text, which a resumed session has lost.
_SOURCES = {"resume": "reopened", "branch": "fork"}


class Qwen(Host):
    name = "qwen"
    title = "Qwen Code"
    describers = DESCRIBERS
    instruction_files = ("QWEN.md", "AGENTS.md")
    tool_names = NAMES | tools.NAMES
    most_context_tokens = 10_000  # it sets no limit
    worktree_patterns = (r"(?P<root>.+?)/\.qwen/worktrees/[^/]+",)
    transcript_patterns = ("chats/*.jsonl",)
    events_without_context = ("SubagentStart",)
    shows_line_after_reply = True

    @property
    def history(self) -> History:
        from backtrail.hosts.qwen import history

        return history

    @property
    def installer(self) -> Installer:
        from backtrail.hosts.qwen import install

        return install

    def read_hook(
        self, home: Home, envelope: Envelope, payload: Json
    ) -> tuple[Circumstances, Json]:
        name, found = payload.get("hook_event_name"), _particulars(payload)
        pid = process_id(envelope.env.get("BACKTRAIL_CLIENT_PID"))
        session, time = string(payload.get("session_id")), string(payload.get("timestamp"))
        # Just before its time, so that a prompt which takes both paths does not find itself.
        turn = stamps.current(home, session, time[:-1])
        if name in ("SessionStart", "UserPromptSubmit"):
            key = string(payload.get("prompt_id"))
            # It comes again with each tool's result, and with whatever is sent beside that.
            is_new = payload.get("submitted_prompt") or (found.get("prompt") and key != turn.key)
            if name == "UserPromptSubmit" and not is_new:
                raise Uneventful
            turn = stamps.Turn(key, headless=scripted.was_given_a_prompt(pid))
            stamps.begin(home, session, time, turn)
        folder = envelope.env.get("CLAUDE_PROJECT_DIR", "")
        return Circumstances(envelope.id, envelope.at, folder, pid, turn.headless), payload | found

    def outcome_of(self, error: str) -> Outcome:
        if tools.DECLINED.match(error):
            return "declined"
        return "interrupted" if tools.INTERRUPTED.match(error) else "failed"


def _particulars(payload: Json) -> Json:
    # A subagent's transcript does not say in which turn it worked.
    found = {"prompt_id": payload.get("agent_id") or payload.get("prompt_id")}
    found["is_background"] = string(payload.get("agent_id")).startswith(tools.OWN_AGENTS)
    if "prompt" in payload:
        found |= prompts.shared_prompt(string(payload["prompt"]), payload.get("submitted_prompt"))
    elif "tool_name" in payload:
        response = mapping(payload.get("tool_response"))
        if payload.get("hook_event_name") == "PostToolUseFailure":
            response = {"error": payload.get("error") or "Failed"}
        given = mapping(payload.get("tool_input"))
        found |= {"error": None} | tools.shared_call(string(payload["tool_name"]), given, response)
        found["tool_use_id"] = payload.get("tool_call_id") or payload.get("tool_use_id")
    elif payload.get("last_assistant_message") == "[no response text]":
        found["last_assistant_message"] = ""
    elif source := _SOURCES.get(string(payload.get("source"))):
        found["source"] = source
    return found
