"""Codex's hooks."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import TYPE_CHECKING

from backtrail.base.files import last_bytes, read_state, write_object
from backtrail.base.home import Home
from backtrail.base.json_values import Json, mapping, string
from backtrail.base.uids import stable_uid
from backtrail.events.call import Outcome
from backtrail.events.event import Envelope
from backtrail.hosts.codex import tools
from backtrail.hosts.host import Circumstances, Host, process_id
from backtrail.privacy.redact import storable

if TYPE_CHECKING:
    from backtrail.hosts.history import History
    from backtrail.hosts.installer import Installer

TRANSCRIPT_END = 1 << 20


class Codex(Host):
    name = "codex"
    title = "Codex"
    describers = tools.DESCRIBERS
    instruction_files = ("AGENTS.md",)
    tool_names = dict.fromkeys(("exec_command", "shell", "shell_command"), "Bash")
    most_context_tokens = 2_400  # past 2,500 tokens of four bytes, it cuts the middle out
    worktree_patterns = (r".*/\.codex/worktrees/[^/]+/(?P<name>[^/]+)",)

    @property
    def history(self) -> History:
        from backtrail.hosts.codex import history

        return history

    @property
    def installer(self) -> Installer:
        from backtrail.hosts.codex import install

        return install

    def recognises(self, payload: Json) -> bool:
        """It can load Claude Code's plugins."""
        transcript = os.path.basename(string(payload.get("transcript_path")))
        return "turn_id" in payload or transcript.startswith("rollout-")

    def read_hook(
        self, home: Home, envelope: Envelope, payload: Json
    ) -> tuple[Circumstances, Json]:
        pid = process_id(envelope.env.get("BACKTRAIL_CLIENT_PID"))
        given = Circumstances(envelope.id, envelope.at, _opened_in(home, payload), pid)
        is_a_command = payload.get("tool_name") == "Bash"
        return given, payload | _whole_run(payload) if is_a_command else payload

    def outcome_of(self, error: str) -> Outcome:
        if tools.INTERRUPTED.match(error):
            return "interrupted"
        return "declined" if tools.DECLINED.match(error) else "failed"

    def typed_text(self, prompt: str) -> str:
        """Its editor plugin puts the open files first."""
        return prompt.rpartition("## My request for Codex:")[2].strip()


def _opened_in(home: Home, payload: Json) -> str:
    """As a command's `cwd`, Codex gives where that command ran, which may be in any project."""
    path = home.state / "folders" / stable_uid(payload.get("session_id"))
    known = string(read_state(path).get("opened_in"))
    if "tool_name" in payload or payload.get("agent_id"):
        return known
    folder = storable(string(payload.get("cwd")))
    with suppress(OSError):  # a full disk must not cost the event
        if payload.get("hook_event_name") == "SessionEnd":
            path.unlink()
        elif folder != known:
            write_object(path, {"opened_in": folder})
    return folder


def _whole_run(payload: Json) -> Json:
    """Codex tells hooks no exit status, and of a slow command only the last piece of output."""
    run = _transcribed(string(payload.get("transcript_path")), string(payload.get("tool_use_id")))
    output = run.get("aggregated_output") or payload.get("tool_response")
    found = {"tool_response": output, "exit_code": run.get("exit_code")}
    return found | {"hook_event_name": "PostToolUseFailure"} if run.get("exit_code") else found


def _transcribed(transcript: str, call: str) -> Json:
    wanted = json.dumps(call).encode()
    for line in reversed(last_bytes(transcript, TRANSCRIPT_END).split(b"\n")):
        if wanted in line:
            with suppress(ValueError, RecursionError):
                item = mapping(mapping(mapping(json.loads(line)).get("payload")).get("item"))
                if (item.get("type"), item.get("id")) == ("CommandExecution", call):
                    return item
    return {}
