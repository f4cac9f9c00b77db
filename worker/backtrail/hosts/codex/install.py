"""Codex: hooks, the MCP server and the skills, in its own folder.

Not as a plugin, because Codex starts a plugin's server in the plugin's folder, where it cannot
tell the project.
"""

import re
import shutil
from typing import Any

import tomlkit
from tomlkit.items import InlineTable, Table

from backtrail.base.home import Home
from backtrail.hosts import config_files, skills
from backtrail.hosts.codex.history import user_folder
from backtrail.hosts.hook_files import HookFile
from backtrail.hosts.installer import Dialogue, Installation
from backtrail.hosts.mcp_clients import SERVER

_SCRIPTS = {
    "SessionStart": "session_start",
    "UserPromptSubmit": "user_prompt",
    "PostToolUse": "tool_use",
    "PreCompact": "compact",
    "SubagentStart": "session_start",
    "SubagentStop": "stop",
    "Stop": "stop",
    "SessionEnd": "session_end",
}


def is_present() -> bool:
    return bool(shutil.which("codex")) or user_folder().is_dir()


def install(home: Home, dialogue: Dialogue) -> None:
    folder, file = user_folder(), _hook_file()
    hooks = {
        event: {"type": "command", "command": file.command(home, script), "timeout": 10}
        for event, script in _SCRIPTS.items()
    }
    hooks["SessionEnd"]["timeout"] = 2
    entries = {event: {"hooks": [hook]} for event, hook in hooks.items()}
    server = {"command": str(home.launcher), "args": ["mcp"]}
    config_files.edit_all(
        {
            file.path: lambda text: file.with_entries(text, entries),
            folder / "config.toml": lambda text: _with_server(text, server),
        }
    )
    skills.install(folder / "skills")
    dialogue.say("Codex has the hooks, the MCP tools and the skills.")
    dialogue.say(
        "It skips hooks, without a word, until you trust them: start codex and run /hooks."
    )


def uninstall() -> None:
    _hook_file().uninstall()
    config = user_folder() / "config.toml"
    if config.exists() and SERVER.encode() in config.read_bytes():
        config_files.edit(config, lambda text: _with_server(text, None))
    skills.uninstall(user_folder() / "skills")


def installation(home: Home) -> Installation | None:
    return _hook_file().installation(home, "They run only once you trust them there.")


def _hook_file() -> HookFile:
    return HookFile("codex", "Codex", user_folder() / "hooks.json")


def _with_server(text: str, server: dict[str, Any] | None) -> str:
    config = tomlkit.parse(text)
    servers = config.setdefault("mcp_servers", tomlkit.table(is_super_table=True))
    if not isinstance(servers, dict) or not isinstance(servers.get(SERVER, {}), dict):
        raise ValueError("mcp_servers is not a table of tables")
    if server:
        table = tomlkit.inline_table() if isinstance(servers, InlineTable) else tomlkit.table()
        for key, value in server.items():
            servers.setdefault(SERVER, table)[key] = value
        return tomlkit.dumps(config)
    # The comments above the next table count as the end of ours.
    ours = servers[SERVER].as_string() if isinstance(servers.get(SERVER), Table) else ""
    comments = re.search(r"(?m)^[ \t]*#.*(?:\n[ \t]*(?:#.*)?)*\Z", ours)
    servers.pop(SERVER, None)
    after = tomlkit.dumps(config)
    if comments:
        following = text[text.index(ours) + len(ours) :]
        kept = len(after) - len(following) if after.endswith(following) else len(after)
        after = after[:kept] + comments[0] + after[kept:]
    return after.rstrip("\n") + "\n" if after.strip() else ""
