"""Gemini CLI: hooks and the MCP server in its settings, and the skills beside them."""

import shutil
from pathlib import Path

from backtrail.base.home import Home
from backtrail.hosts import config_files, skills
from backtrail.hosts.gemini.history import user_folder
from backtrail.hosts.hook_files import HookFile
from backtrail.hosts.installer import Dialogue, Installation
from backtrail.hosts.mcp_clients import SERVER, Client

# Not PreCompress, which comes before every request to the model.
_SCRIPTS = {
    "SessionStart": "session_start",
    "BeforeAgent": "user_prompt",
    "AfterTool": "tool_use",
    "AfterAgent": "stop",
    "SessionEnd": "session_end",
}
# It may keep its environment from hooks, but fills in the variables that its settings name.
_SWITCH = 'export BACKTRAIL_DISABLE="$BACKTRAIL_DISABLE"; '


def is_present() -> bool:
    return bool(shutil.which("gemini")) or user_folder().is_dir()


def install(home: Home, dialogue: Dialogue) -> None:
    file, hook = _hook_file(), {"name": SERVER, "type": "command", "timeout": 10_000}
    entries = {
        event: {"hooks": [hook | {"command": _SWITCH + file.quick_command(home, script)}]}
        for event, script in _SCRIPTS.items()
    }
    server = Client(file.path)
    config_files.edit(
        file.path, lambda text: file.with_entries(server.with_entry(text, home), entries)
    )
    skills.install(user_folder() / "skills")
    dialogue.say("Gemini CLI has the hooks, the MCP tools and the skills, in folders it trusts.")


def uninstall() -> None:
    file = _hook_file()
    file.uninstall()
    # Earlier releases put the server there, wherever GEMINI_CLI_HOME led.
    for path in (file.path, Path.home() / ".gemini" / file.path.name):
        Client(path).uninstall()
    skills.uninstall(user_folder() / "skills")


def installation(home: Home) -> Installation | None:
    return _hook_file().installation(home)


def _hook_file() -> HookFile:
    return HookFile("gemini", "Gemini CLI", user_folder() / "settings.json")
