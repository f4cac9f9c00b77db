"""The Claude Code that is installed here: where it is, and what its settings allow."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from backtrail.base.files import read_state
from backtrail.base.json_values import items, mapping

SERVER_RULE = "mcp__plugin_backtrail_memory"
ALLOW_RULES = [f"{SERVER_RULE}__{tool}" for tool in ("search", "timeline", "get_observations")]
REMEMBER_RULE = f"{SERVER_RULE}__remember"
# The arguments that add them all, also where nobody can be asked.
TO_ALLOW = "install --agent claude-code --yes"
_MANAGED_FOLDER = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}.get(sys.platform, "/etc/claude-code")
MANAGED_SETTINGS = Path(_MANAGED_FOLDER, "managed-settings.json")


def find_claude(path: str | None = None) -> str | None:
    """Its own installers use folders that a hook's PATH may lack."""
    usual = [os.path.expanduser(folder) for folder in ("~/.local/bin", "~/.claude/local")]
    return shutil.which("claude", path=os.pathsep.join([path or os.getenv("PATH", ""), *usual]))


def settings_file(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser() / "settings.json"


def project_settings_files(root: str) -> list[Path]:
    """The first overrides the second, and both override the user's."""
    return [Path(root, ".claude", name) for name in ("settings.local.json", "settings.json")]


def missing_rules(env: Mapping[str, str], wanted: Sequence[str] = ALLOW_RULES) -> list[str]:
    allowed = items(mapping(read_state(settings_file(env)).get("permissions")).get("allow"))
    if SERVER_RULE in allowed or f"{SERVER_RULE}__*" in allowed:
        return []
    return [rule for rule in wanted if rule not in allowed]


def enabled_plugins(env: Mapping[str, str]) -> list[str]:
    plugins = mapping(read_state(settings_file(env)).get("enabledPlugins"))
    return [name for name, is_on in plugins.items() if is_on]
