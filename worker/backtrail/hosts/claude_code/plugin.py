"""Our place in the user's Claude Code: the plugin, its marketplace and the allow rules."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from backtrail.base.errors import BacktrailError
from backtrail.base.files import read_object
from backtrail.base.home import Home
from backtrail.base.json_values import Json, items, mapping
from backtrail.base.system import IS_WINDOWS
from backtrail.base.text import headline
from backtrail.hosts import config_files
from backtrail.hosts.claude_code.client import (
    ALLOW_RULES,
    REMEMBER_RULE,
    find_claude,
    settings_file,
)
from backtrail.launch import release, without_shell

MARKETPLACE = "backtrail"
PLUGIN = f"backtrail@{MARKETPLACE}"


def install(home: Home) -> None:
    """A plugin that came from a git URL keeps that source."""
    listed, folder = listing(), release.plugin_folder(home)
    if not listed:
        _claude("marketplace", "add", str(folder))
        _claude("install", PLUGIN)
    elif not listed.get("enabled"):
        _claude("enable", PLUGIN)


def uninstall() -> None:
    if listed := listing():
        _claude("uninstall", PLUGIN, "--scope", listed.get("scope", "user"))
    if any(entry["name"] == MARKETPLACE for entry in _entries("marketplace", "list")):
        _claude("marketplace", "remove", MARKETPLACE)


def add_rules(rules: list[str]) -> None:
    def add(settings: Json) -> None:
        allowed = config_files.section(settings, "permissions").setdefault("allow", [])
        if not isinstance(allowed, list):
            raise ValueError("permissions.allow is not a list")
        allowed += rules

    config_files.edit(settings_file(os.environ), add)


def remove_traces() -> None:
    """Remove the allow rules, and the empty entries that the plugin leaves behind."""

    def remove(settings: Json) -> None:
        allowed = items(mapping(settings.get("permissions")).get("allow"))
        allowed[:] = [rule for rule in allowed if rule not in (*ALLOW_RULES, REMEMBER_RULE)]
        for key in ("enabledPlugins", "extraKnownMarketplaces"):
            if settings.get(key) == {}:
                del settings[key]

    config_files.edit(settings_file(os.environ), remove)


def read_settings() -> dict[str, Any]:
    path = settings_file(os.environ)
    try:
        return read_object(path)
    except ValueError as error:
        raise BacktrailError(f"{path} is not valid ({error}), so it was left alone.") from None


def listing() -> dict[str, Any] | None:
    return next((entry for entry in _entries("list") if entry["id"] == PLUGIN), None)


def _entries(*arguments: str) -> list[dict[str, Any]]:
    try:
        return list(json.loads(_claude(*arguments, "--json")))
    except ValueError:
        raise BacktrailError("This Claude Code cannot list its plugins; update it.") from None


def _claude(*arguments: str) -> str:
    if not (claude := find_claude()):
        raise BacktrailError("The claude command was not found; install Claude Code first.")
    command = [claude, "plugin", *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    if done.returncode:
        said = headline(done.stderr or done.stdout, 300)
        raise BacktrailError(f"`claude plugin {' '.join(arguments)}` failed: {said}")
    return done.stdout


def fire_hook(root: Path, folder: Path, event: str, **fields: Any) -> str:
    """Run the event's command from a plugin's hooks.json, as Claude Code does."""
    entry = read_object(root / "hooks" / "hooks.json")["hooks"][event][0]["hooks"][0]
    command = ["/bin/sh", "-c", entry["command"]]
    if IS_WINDOWS:
        entry = without_shell.hook(entry)
        arguments = (word.replace(without_shell.PLUGIN_ROOT, str(root)) for word in entry["args"])
        command = [entry["command"], *arguments]
    env = {n: v for n, v in os.environ.items() if not n.startswith(("CLAUDE", "BACKTRAIL_DISABLE"))}
    env |= {"CLAUDE_PLUGIN_ROOT": str(root), "CLAUDE_PROJECT_DIR": str(folder)}
    payload = json.dumps({"hook_event_name": event, "cwd": str(folder), **fields})
    return subprocess.run(
        command, input=payload, env=env, capture_output=True, encoding="utf-8"
    ).stdout
