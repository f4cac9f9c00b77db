"""Codex: hooks, the MCP server and the skills, in its own folder.

Not as a plugin, because Codex starts a plugin's server in the plugin's folder, where it cannot
tell the project.
"""

import os
import re
import shutil
from pathlib import Path

from backtrail.base.finding import Finding
from backtrail.base.home import Home
from backtrail.base.json_values import mapping
from backtrail.base.place import locate
from backtrail.hosts import config_files, skills
from backtrail.hosts.codex.history import user_folder
from backtrail.hosts.hook_files import HookFile, switched_off
from backtrail.hosts.installer import Dialogue, Installation
from backtrail.hosts.mcp_clients import Client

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
    file, server = _hook_file(), _server()
    hooks = {
        event: {"type": "command", "command": file.command(home, script), "timeout": 10}
        for event, script in _SCRIPTS.items()
    }
    hooks["SessionEnd"]["timeout"] = 2
    entries = {event: {"hooks": [hook]} for event, hook in hooks.items()}
    config_files.edit_all({file.path: file.holding(entries), server.path: server.adding(home)})
    skills.install(user_folder() / "skills")
    dialogue.say("Codex has the hooks, the MCP tools and the skills.")
    dialogue.say(
        "It skips hooks, without a word, until you trust them: start codex and run /hooks."
    )


def uninstall() -> None:
    _hook_file().uninstall()
    _server().uninstall()
    skills.uninstall(user_folder() / "skills")


def installation(home: Home) -> Installation | None:
    return _hook_file().installation(home, _feature_is_off() or _lack_of_trust())


def _hook_file() -> HookFile:
    return HookFile("codex", "Codex", user_folder() / "hooks.json")


def _server() -> Client:
    return Client(user_folder() / "config.toml", "mcp_servers")


def _feature_is_off() -> Finding | None:
    """A project's own config counts only if the user trusts the project."""
    place, paths = locate(os.getcwd()), [_server().path, Path("/etc/codex/config.toml")]
    if config_files.setting(paths, "projects", place.root, "trust_level").value == "trusted":
        paths.insert(0, Path(place.worktree, ".codex", "config.toml"))
    is_set = config_files.setting(paths, "features", "hooks").path
    return switched_off("Codex", paths, f"features.{'hooks' if is_set else 'codex_hooks'}", False)


def _lack_of_trust() -> Finding | None:
    """Codex notes the user's word on a hook under its file, its event and its position."""
    file = _hook_file()
    states = mapping(config_files.setting([_server().path], "hooks", "state").value)
    spellings = file.path, file.path.parent.resolve() / file.path.name
    skipped = []
    for event, group, index in file.positions():
        key = f"{re.sub('(?<=[a-z])(?=[A-Z])', '_', event).lower()}:{group}:{index}"
        noted = (mapping(states.get(f"{path}:{key}")) for path in spellings)
        if not any(state.get("trusted_hash") and state.get("enabled", True) for state in noted):
            skipped.append(event)
    if not skipped:
        return None
    problem = f"Codex skips hooks that you have not trusted or have disabled: {', '.join(skipped)}."
    return Finding("WARN", problem, "Start codex and run /hooks.")
