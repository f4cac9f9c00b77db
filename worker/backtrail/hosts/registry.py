"""The clients that Backtrail captures from."""

from __future__ import annotations

from collections.abc import Iterable

from backtrail.base.errors import BadInput
from backtrail.base.home import Home
from backtrail.base.json_values import Json
from backtrail.base.place import locate
from backtrail.events.event import Envelope, Event
from backtrail.hosts.claude_code.client import account_in
from backtrail.hosts.claude_code.host import ClaudeCode
from backtrail.hosts.codex.host import Codex
from backtrail.hosts.conversion import to_event
from backtrail.hosts.copilot.host import Copilot
from backtrail.hosts.cursor.host import Cursor
from backtrail.hosts.gemini.host import Gemini
from backtrail.hosts.host import Host
from backtrail.hosts.opencode.host import Opencode
from backtrail.hosts.qwen.host import Qwen

# The plugin's hooks name no client, so they count as this one's.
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
    moment = host.read_hook(home, envelope, payload)
    place = locate(moment.folder or moment.cwd or envelope.env.get("PWD", "/"))
    event = to_event(host, moment, place)
    event.is_disabled = bool(envelope.env.get("BACKTRAIL_DISABLE"))
    event.account = account_in(envelope.env)
    return event


def is_an_agents_shell(variables: Iterable[str]) -> bool:
    """Whether a command that has variables of these names was started by an agent."""
    marks = {mark for host in HOSTS.values() for mark in host.shell_marks}
    return not marks.isdisjoint(variables)
