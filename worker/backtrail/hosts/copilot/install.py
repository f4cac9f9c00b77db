"""Copilot CLI: a hook file of our own, the MCP server and the skills, in its folder."""

import os
from dataclasses import replace
from pathlib import Path

from backtrail.base.home import Home
from backtrail.base.place import locate
from backtrail.hosts import config_files, skills
from backtrail.hosts.copilot.hooks import EVENTS, hooks_file, user_folder
from backtrail.hosts.hook_files import HookFile, switched_off
from backtrail.hosts.installer import Dialogue, Installation
from backtrail.hosts.mcp_clients import Client

_LAYERS = ("settings.local.json", "settings.json")


def is_present() -> bool:
    """Not by its command, whose name a tool of AWS has too."""
    return user_folder().is_dir()


def install(home: Home, dialogue: Dialogue) -> None:
    file, server = _hook_file(), _server()
    entries = {
        event: {"type": "command", "bash": file.quick_command(home, script), "timeoutSec": 10}
        for event, script in EVENTS.items()
    }
    config_files.edit_all({file.path: file.holding(entries), server.path: server.adding(home)})
    skills.install(user_folder() / "skills")
    dialogue.say("Copilot CLI has the hooks, the MCP tools and the skills.")


def uninstall() -> None:
    _hook_file().uninstall()
    skills.uninstall(user_folder() / "skills")
    _server().uninstall()


def installation(home: Home) -> Installation | None:
    project = Path(locate(os.getcwd()).worktree)
    paths = [
        *(project / folder / name for folder in (".github/copilot", ".claude") for name in _LAYERS),
        *(user_folder() / name for name in ("settings.json", "config.json")),
    ]
    if obstacle := switched_off("Copilot CLI", paths, "disableAllHooks", True):
        # It heeds a project's only if it trusts the folder, and the user's not in every version.
        detail = "Copilot CLI may run no hooks, because disableAllHooks is true."
        obstacle = replace(obstacle, status="WARN", detail=detail)
    return _hook_file().installation(home, obstacle)


def _hook_file() -> HookFile:
    return HookFile("copilot", "Copilot CLI", hooks_file(), is_versioned=True)


def _server() -> Client:
    return Client(user_folder() / "mcp-config.json", needs_type=True)
