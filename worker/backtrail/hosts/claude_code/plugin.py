"""Our place in the user's Claude Code: the plugin, its marketplace and the allow rules."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from backtrail.base.errors import BacktrailError
from backtrail.base.files import read_object, write_object
from backtrail.base.home import Home
from backtrail.base.system import IS_WINDOWS
from backtrail.base.text import headline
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
    with _editing_settings() as settings:
        permissions = settings.setdefault("permissions", {})
        allowed = permissions.setdefault("allow", []) if isinstance(permissions, dict) else None
        if not isinstance(allowed, list):
            raise BacktrailError(f"permissions.allow in {settings_file(os.environ)} is not a list.")
        allowed += rules


def remove_traces() -> None:
    """The allow rules, and the empty entries that they and the plugin leave behind."""
    with _editing_settings() as settings:
        permissions = settings.get("permissions")
        allowed = permissions.get("allow") if isinstance(permissions, dict) else None
        ours = [*ALLOW_RULES, REMEMBER_RULE]
        if permissions and isinstance(allowed, list) and any(rule in ours for rule in allowed):
            permissions["allow"] = [rule for rule in allowed if rule not in ours]
            if not permissions["allow"]:
                del permissions["allow"]
        for key in ("permissions", "enabledPlugins", "extraKnownMarketplaces"):
            if settings.get(key) == {}:
                del settings[key]


def read_settings() -> dict[str, Any]:
    path = settings_file(os.environ)
    try:
        return read_object(path)
    except ValueError as error:
        raise BacktrailError(f"{path} is not valid ({error}), so it was left alone.") from None


@contextmanager
def _editing_settings() -> Iterator[dict[str, Any]]:
    path = settings_file(os.environ).resolve()  # it may be a link into somebody's dotfiles
    settings = read_settings()
    yield settings
    if settings != read_settings():
        write_object(path, settings, path.stat().st_mode & 0o777 if path.exists() else 0o600)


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
