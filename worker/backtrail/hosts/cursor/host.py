"""Cursor's hooks. It also runs those of Claude Code's plugins, with its own payloads."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from backtrail.base.files import last_bytes
from backtrail.base.home import Home
from backtrail.base.json_values import Json, items, string
from backtrail.events.event import Envelope
from backtrail.hosts.cursor import lineage, tools
from backtrail.hosts.cursor.hooks import EVENTS, hooks_file
from backtrail.hosts.host import Circumstances, Host, Uneventful
from backtrail.privacy.redact import storable

if TYPE_CHECKING:
    from backtrail.hosts.history import History
    from backtrail.hosts.installer import Installer


class Cursor(Host):
    name = "cursor"
    title = "Cursor"
    describers = tools.DESCRIBERS
    instruction_files = ("AGENTS.md", ".cursorrules")
    tool_names = tools.NAMES
    most_context_tokens = 10_000  # it drops more than 10,000 characters; see recall/page.py
    events_without_context = ("afterFileEdit", "subagentStart")
    shows_messages = False

    @property
    def history(self) -> History:
        from backtrail.hosts.cursor import history

        return history

    @property
    def installer(self) -> Installer:
        from backtrail.hosts.cursor import install

        return install

    def recognises(self, payload: Json) -> bool:
        return "cursor_version" in payload

    def read_hook(
        self, home: Home, envelope: Envelope, payload: Json
    ) -> tuple[Circumstances, Json]:
        name = string(payload.get("hook_event_name"))
        if name not in EVENTS or self._is_told_by_another_hook(envelope, payload):
            raise Uneventful
        roots = [envelope.env.get("CLAUDE_PROJECT_DIR"), *items(payload.get("workspace_roots"))]
        folder = storable(next(filter(None, map(string, roots)), ""))
        shared = {key: payload.get(key) for key in ("prompt", "reason", "tool_use_id")}
        shared |= {"hook_event_name": EVENTS[name][0], "cwd": payload.get("cwd") or folder}
        shared |= lineage.placed(home, folder, name, payload) | _particulars(name, payload)
        return Circumstances(envelope.id, envelope.at, folder), shared

    def answer(self, event_name: str, context: str = "", message: str = "") -> bytes:
        said = {"additional_context": context, "user_message": message}
        return (
            json.dumps({k: v for k, v in said.items() if v}).encode() if context or message else b""
        )

    def _is_told_by_another_hook(self, envelope: Envelope, payload: Json) -> bool:
        if envelope.env.get("BACKTRAIL_AGENT") != self.name:  # by the plugin, which gets fewer
            return f"BACKTRAIL_AGENT={self.name} ".encode() in last_bytes(
                str(hooks_file()), 1 << 20
            )
        return (payload["hook_event_name"], payload.get("tool_name")) == ("postToolUse", "Write")


def _particulars(name: str, payload: Json) -> Json:
    if name.startswith("postToolUse"):
        return tools.shared_call(payload) | {"is_interrupt": payload.get("is_interrupt")}
    if name == "afterFileEdit":
        return tools.shared_edit(payload)
    # The SDK gives the conversation's id as that of each prompt, and to calls another.
    turn = payload.get("generation_id")
    fields = {"prompt_id": turn if turn != payload.get("conversation_id") else None}
    if name.startswith("subagent"):
        fields["agent_id"] = payload.get("subagent_id") or "subagent"
    return fields | {"last_assistant_message": payload.get("text") or payload.get("summary")}
