"""Copilot CLI's hooks. It also runs those of Claude Code's plugins, with its own payloads."""

from __future__ import annotations

import json
import re
import time
from typing import TYPE_CHECKING

from backtrail.base.files import rows_backwards
from backtrail.base.home import Home
from backtrail.base.json_values import Json, mapping, string
from backtrail.events.event import Envelope
from backtrail.hosts import scripted, stamps
from backtrail.hosts.calls import with_end_of_output
from backtrail.hosts.copilot import hooks, tools
from backtrail.hosts.host import Circumstances, Host, Uneventful, process_id
from backtrail.hosts.speakers import CONTINUATION
from backtrail.privacy.redact import storable

if TYPE_CHECKING:
    from backtrail.hosts.history import History
    from backtrail.hosts.installer import Installer

TRANSCRIPT_END = 4 << 20
TRANSCRIPT_LAG = 0.3  # The client writes its rows about a tenth of a second late.

_SAVED_OUTPUT = re.compile(
    r"(?s)Output too large to read at once[^\n]* Saved to: ([^\n]+-copilot-tool-output-[\w-]+\.txt)"
    r"\n.*?Preview[^\n]*\n"
)


class Copilot(Host):
    name = "copilot"
    title = "Copilot CLI"
    describers = tools.DESCRIBERS
    instruction_files = (".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md")
    tool_names = tools.NAMES
    most_context_tokens = 10_000
    transcript_patterns = ("events.jsonl",)
    tells_replies = False

    @property
    def history(self) -> History:
        from backtrail.hosts.copilot import history

        return history

    @property
    def installer(self) -> Installer:
        from backtrail.hosts.copilot import install

        return install

    def recognises(self, payload: Json) -> bool:
        """Other clients that tell the time always name their transcript."""
        transcript = payload.get("transcript_path", "/events.jsonl")
        return "timestamp" in payload and string(transcript).endswith("/events.jsonl")

    def read_hook(
        self, home: Home, envelope: Envelope, payload: Json
    ) -> tuple[Circumstances, Json]:
        env, agent = envelope.env, string(payload.get("agent_id"))
        name = string(payload.get("hook_event_name")) or ("SubagentStart" if agent else "")
        is_told_twice = env.get("BACKTRAIL_AGENT") != self.name and hooks.hooks_file(env).exists()
        is_a_notice = string(payload.get("prompt")).startswith(hooks.NOTICE)
        # VS Code runs the same hooks, for chats that nobody asked us to record.
        is_vs_code = not self.recognises(payload) or payload.keys() & {
            "hookEventName",
            "tool_response",
        }
        if is_told_twice or is_a_notice or is_vs_code or name not in hooks.EVENTS:
            raise Uneventful
        pid, sent_at = process_id(env.get("BACKTRAIL_CLIENT_PID")), payload.get("timestamp")
        speaker = agent or string(payload.get("session_id"))
        may_continue = (
            "prompt" in payload and stamps.current(home, speaker, string(sent_at)[:-1]).key
        )
        turn = _turn(home, payload, hooks.iso_time(sent_at), pid)
        shared = {
            key: payload.get(key) for key in ("cwd", "agent_id", "source", "reason", "prompt")
        }
        shared |= {"hook_event_name": name, "session_id": turn.session, "prompt_id": turn.key}
        usual = hooks.user_folder(env) / "session-state" / turn.session / "events.jsonl"
        shared["transcript_path"] = payload.get("transcript_path") or str(usual)
        if may_continue and _continues_the_turn(string(shared["transcript_path"]), payload):
            shared["source"] = CONTINUATION
        if "tool_name" in payload:
            shared |= _call(payload)
        folder = storable(env.get("CLAUDE_PROJECT_DIR") or string(payload.get("cwd")))
        return Circumstances(envelope.id, envelope.at, folder, pid, turn.headless), shared

    def answer(self, event_name: str, context: str = "", message: str = "") -> bytes:
        """The user sees only lines of progress, which may come before the answer itself."""
        lines = [{"type": "progress", "message": message}] if message else []
        lines += [{"additionalContext": context}] if context else []
        return "\n".join(map(json.dumps, lines)).encode()


def _turn(home: Home, payload: Json, time: str, pid: int | None) -> stamps.Turn:
    """A subagent has turns of its own, and its hooks give its id as the session's."""
    speaker = string(payload.get("agent_id") or payload.get("session_id"))
    begins = "prompt" in payload or payload.get("hook_event_name") == "SessionStart"
    if not begins and (turn := stamps.current(home, speaker, time)).key:
        return turn
    parent = string(payload.get("parent_agent_id")) if payload.get("agent_id") else ""
    session = (stamps.current(home, parent, time).session or parent) if parent else speaker
    turn = stamps.Turn(None, session, scripted.was_given_a_prompt(pid))
    if "prompt" in payload:
        turn = turn._replace(key=stamps.turn_key(time, string(payload["prompt"])))
        stamps.begin(home, speaker, time, turn)
    return turn


def _continues_the_turn(transcript: str, payload: Json) -> bool:
    """Return whether the prompt is another hook's order to go on. Only the transcript shows it."""
    prompt, sent_at = string(payload["prompt"]).strip(), string(payload.get("timestamp"))
    deadline = time.monotonic() + TRANSCRIPT_LAG
    while True:
        has_caught_up = False
        for row in rows_backwards(transcript, TRANSCRIPT_END):
            age = stamps.seconds_between(string(row.get("timestamp")), sent_at)
            has_caught_up |= age <= 0
            if age >= 0 and (reason := hooks.stop_reason(row)) is not None:
                if reason == prompt:
                    return True
                has_caught_up |= not reason and age > 1  # That turn ended a while ago.
                break
            if age > 0 and row.get("type") == "user.message":
                break
        if has_caught_up or time.monotonic() > deadline:
            return False
        time.sleep(0.02)


def _call(payload: Json) -> Json:
    given = payload.get("tool_input")
    text = string(mapping(payload.get("tool_result")).get("text_result_for_llm"))
    error = (
        None if payload.get("hook_event_name") == "PostToolUse" else string(payload.get("error"))
    )
    call = tools.shared_call(string(payload.get("tool_name")), given, text, error)
    if "exit_code" in call and (saved := _SAVED_OUTPUT.match(output := call["tool_response"])):
        call["tool_response"] = with_end_of_output(output[saved.end() :], saved[1])
    return call | {"tool_use_id": tools.call_id(string(payload.get("timestamp")), given)}
