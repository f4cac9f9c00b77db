"""The clients that Backtrail captures from."""

from __future__ import annotations

from backtrail.base.errors import BadInput
from backtrail.base.home import Home
from backtrail.base.json_values import Json
from backtrail.events.event import Envelope, Event
from backtrail.hosts.accounts import account_in
from backtrail.hosts.claude_code.host import ClaudeCode
from backtrail.hosts.codex.host import Codex
from backtrail.hosts.copilot.host import Copilot
from backtrail.hosts.cursor.host import Cursor
from backtrail.hosts.gemini.host import Gemini
from backtrail.hosts.host import Host
from backtrail.hosts.opencode.host import Opencode
from backtrail.hosts.qwen.host import Qwen

# The plugin's own host. The hooks of 0.1.0 named none.
DEFAULT = ClaudeCode()
HOSTS: dict[str, Host] = {
    host.name: host
    for host in (DEFAULT, Codex(), Gemini(), Opencode(), Cursor(), Copilot(), Qwen())
}


def read_hook(home: Home, envelope: Envelope, payload: Json) -> Event:
    name = envelope.env.get("BACKTRAIL_AGENT") or DEFAULT.name
    host = next((host for host in HOSTS.values() if host.recognises(payload)), HOSTS.get(name))
    if not host:
        raise BadInput(f"a hook named the client {name[:40]!r}, which Backtrail does not know")
    circumstances, payload = host.read_hook(home, envelope, payload)
    event = host.to_event(circumstances, payload)
    event.is_disabled = bool(envelope.env.get("BACKTRAIL_DISABLE"))
    event.account = account_in(envelope.env)
    return event
