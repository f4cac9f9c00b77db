"""Cursor: hooks, the MCP server and the skills, in its own folder."""

import shutil

from backtrail.base.home import Home
from backtrail.hosts import config_files, mcp_clients, skills
from backtrail.hosts.cursor.history import user_folder
from backtrail.hosts.cursor.hooks import EVENTS, hooks_file
from backtrail.hosts.hook_files import HookFile
from backtrail.hosts.installer import Dialogue, Installation


def is_present() -> bool:
    return bool(shutil.which("cursor-agent")) or user_folder().is_dir()


def install(home: Home, dialogue: Dialogue) -> None:
    file, server = _hook_file(), mcp_clients.clients()["cursor"]
    # It may append the payload as a here-document, which only a line's last command would get.
    entries = {
        event: {"command": file.bare_command(home, script), "timeout": 10}
        for event, (_, script) in EVENTS.items()
    }
    config_files.edit_all({file.path: file.holding(entries), server.path: server.adding(home)})
    skills.install(user_folder() / "skills")
    dialogue.say("Cursor has the hooks, the MCP tools and the skills, from its next start on.")


def uninstall() -> None:
    _hook_file().uninstall()
    skills.uninstall(user_folder() / "skills")
    mcp_clients.clients()["cursor"].uninstall()


def installation(home: Home) -> Installation | None:
    return _hook_file().installation(home)


def _hook_file() -> HookFile:
    return HookFile("cursor", "Cursor", hooks_file(), is_versioned=True)
