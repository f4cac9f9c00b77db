"""Gemini CLI: hooks and the MCP server in its settings, and the skills beside them."""

import os
import shutil
import sys
from pathlib import Path

from backtrail.base.finding import Finding
from backtrail.base.home import Home
from backtrail.base.json_values import items
from backtrail.hosts import config_files, skills
from backtrail.hosts.gemini.history import user_folder
from backtrail.hosts.hook_files import HookFile, switched_off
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
_SYSTEM_SETTINGS = (
    "/Library/Application Support/GeminiCli/settings.json"
    if sys.platform == "darwin"
    else "/etc/gemini-cli/settings.json"
)


def is_present() -> bool:
    return bool(shutil.which("gemini")) or user_folder().is_dir()


def install(home: Home, dialogue: Dialogue) -> None:
    file, hook = _hook_file(), {"name": SERVER, "type": "command", "timeout": 10_000}
    entries = {
        event: {"hooks": [hook | {"command": _SWITCH + file.quick_command(home, script)}]}
        for event, script in _SCRIPTS.items()
    }
    config_files.edit(file.path, Client(file.path).adding(home), file.holding(entries))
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
    system = Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or _SYSTEM_SETTINGS)
    own = [_hook_file().path, system.with_name("system-defaults.json")]
    is_trusted = _trusts(Path.cwd(), [system, *own])
    paths = [system, *([Path.cwd() / ".gemini" / "settings.json"] if is_trusted else []), *own]
    obstacle = switched_off("Gemini CLI", paths, "hooksConfig.enabled", False)
    for path in paths:
        if SERVER in items(config_files.setting([path], "hooksConfig", "disabled").value):
            remedy = f"Remove {SERVER} from hooksConfig.disabled in {path}."
            obstacle = Finding("FAIL", "Gemini CLI has Backtrail's hooks disabled.", remedy)
    if not obstacle and not is_trusted:
        problem = f"Gemini CLI runs no hooks in {Path.cwd()}, because it does not trust the folder."
        obstacle = Finding("WARN", problem, "To record there, start gemini and trust the folder.")
    return _hook_file().installation(home, obstacle)


def _trusts(folder: Path, settings: list[Path]) -> bool:
    """Of the rules that cover the folder, the one with the longest path decides."""
    if (forced := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
        return forced == "true"
    if config_files.setting(settings, "security", "folderTrust", "enabled").value is False:
        return True
    usual = user_folder() / "trustedFolders.json"
    rules = config_files.load(Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or usual))
    for path in sorted(rules, key=len, reverse=True):
        top = Path(path).parent if rules[path] == "TRUST_PARENT" else Path(path)
        if folder.resolve().is_relative_to(top.resolve()):
            return bool(rules[path] != "DO_NOT_TRUST")
    return False


def _hook_file() -> HookFile:
    return HookFile("gemini", "Gemini CLI", user_folder() / "settings.json")
