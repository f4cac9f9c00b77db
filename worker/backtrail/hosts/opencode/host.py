"""opencode has no hooks. plugin.js runs ours, with the parts of its messages as they are."""

from __future__ import annotations

from typing import TYPE_CHECKING

from backtrail.base.home import Home
from backtrail.base.json_values import Json, mapping, string
from backtrail.events.call import Outcome
from backtrail.events.event import Envelope
from backtrail.hosts.host import Circumstances, Host, Uneventful, process_id
from backtrail.hosts.opencode import parts, tools

if TYPE_CHECKING:
    from backtrail.hosts.history import History
    from backtrail.hosts.installer import Installer


class Opencode(Host):
    name = "opencode"
    title = "opencode"
    describers = tools.DESCRIBERS
    instruction_files = ("AGENTS.md",)  # CLAUDE.md only where there is none
    tool_names = parts.NAMES
    most_context_tokens = 10_000

    @property
    def history(self) -> History:
        from backtrail.hosts.opencode import history

        return history

    @property
    def installer(self) -> Installer:
        from backtrail.hosts.opencode import install

        return install

    def read_hook(
        self, home: Home, envelope: Envelope, payload: Json
    ) -> tuple[Circumstances, Json]:
        folder, name = string(payload.get("cwd")), payload.get("hook_event_name")
        pid = process_id(envelope.env.get("BACKTRAIL_CLIENT_PID"))
        is_headless = payload.get("mode") == "run" or parts.is_unattended(payload.get("permission"))
        shared = {key: value for key, value in payload.items() if key not in ("part", "parts")}
        if name == "UserPromptSubmit":
            shared |= parts.prompt(payload.get("parts"))
        elif name in ("PostToolUse", "Refusal"):
            read = parts.refusal if name == "Refusal" else parts.call
            if not (fields := read(mapping(payload.get("part")), folder)):
                raise Uneventful
            shared |= fields
        return Circumstances(envelope.id, envelope.at, folder, pid, is_headless), shared

    def outcome_of(self, error: str) -> Outcome:
        return "declined" if tools.DECLINED.match(error) else "failed"
