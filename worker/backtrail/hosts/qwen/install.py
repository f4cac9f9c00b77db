"""Qwen Code: hooks and the MCP server in its settings, and the skills beside them."""

import shutil
from pathlib import Path

from backtrail.base.home import Home
from backtrail.hosts import config_files, skills
from backtrail.hosts.hook_files import HookFile, switched_off
from backtrail.hosts.installer import Dialogue, Installation
from backtrail.hosts.mcp_clients import Client
from backtrail.hosts.qwen.history import settings_files, user_folder

_SCRIPTS = {
    "session_start": ("SessionStart", "SubagentStart"),
    "user_prompt": ("UserPromptSubmit",),
    "tool_use": ("PostToolUse", "PostToolUseFailure"),
    "compact": ("PreCompact", "PostCompact"),
    "stop": ("Stop", "StopFailure", "SubagentStop"),
    "session_end": ("SessionEnd",),
}


def is_present() -> bool:
    return bool(shutil.which("qwen")) or user_folder().is_dir()


def install(home: Home, dialogue: Dialogue) -> None:
    file, hook = _hook_file(), {"type": "command", "timeout": 10}
    entries = {
        event: {"hooks": [hook | {"command": file.bare_command(home, script)}]}
        for script, events in _SCRIPTS.items()
        for event in events
    }
    config_files.edit(file.path, Client(file.path).adding(home), file.holding(entries))
    skills.install(user_folder() / "skills")
    dialogue.say("Qwen Code has the hooks, the MCP tools and the skills, from its next start on.")


def uninstall() -> None:
    _hook_file().uninstall()
    Client(_hook_file().path).uninstall()
    skills.uninstall(user_folder() / "skills")


def installation(home: Home) -> Installation | None:
    system, *own = settings_files()
    paths = [system, Path.cwd() / ".qwen" / "settings.json", *own]
    obstacle = switched_off("Qwen Code", paths, "disableAllHooks", True)
    return _hook_file().installation(home, obstacle)


def _hook_file() -> HookFile:
    return HookFile("qwen", "Qwen Code", user_folder() / "settings.json")
