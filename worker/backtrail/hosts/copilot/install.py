"""Copilot CLI: a hook file of our own, the MCP server and the skills, in its folder."""

import json

from backtrail.base.home import Home
from backtrail.hosts import config_files, skills
from backtrail.hosts.copilot.hooks import EVENTS, hooks_file, user_folder
from backtrail.hosts.hook_files import HookFile
from backtrail.hosts.installer import Dialogue, Installation
from backtrail.hosts.mcp_clients import Client


def is_present() -> bool:
    """Not by its command, whose name a tool of AWS has too."""
    return user_folder().is_dir()


def install(home: Home, dialogue: Dialogue) -> None:
    file, server = _hook_file(), _server()
    entries = {
        event: [{"type": "command", "bash": file.quick_command(home, script), "timeoutSec": 10}]
        for event, script in EVENTS.items()
    }
    config_files.edit_all(
        {
            file.path: lambda text: json.dumps(
                {"version": 1, "hooks": entries}, indent=2, ensure_ascii=False
            ),
            server.path: lambda text: server.with_entry(text, home),
        }
    )
    skills.install(user_folder() / "skills")
    dialogue.say("Copilot CLI has the hooks, the MCP tools and the skills.")


def uninstall() -> None:
    hooks_file().unlink(missing_ok=True)
    skills.uninstall(user_folder() / "skills")
    _server().uninstall()


def installation(home: Home) -> Installation | None:
    return _hook_file().installation(home)


def _hook_file() -> HookFile:
    return HookFile("copilot", "Copilot CLI", hooks_file())


def _server() -> Client:
    return Client(user_folder() / "mcp-config.json", needs_type=True)
