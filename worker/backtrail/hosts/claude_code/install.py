"""Installs Backtrail as a plugin of Claude Code, with its marketplace and its allow rules."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from backtrail.base.errors import BacktrailError
from backtrail.base.files import read_object
from backtrail.base.finding import Finding, passed
from backtrail.base.home import Home
from backtrail.base.json_values import Json, items, mapping
from backtrail.base.system import IS_WINDOWS
from backtrail.base.text import headline
from backtrail.hosts import config_files
from backtrail.hosts.claude_code import client
from backtrail.hosts.claude_code.client import ALLOW_RULES, REMEMBER_RULE, find_claude
from backtrail.hosts.installer import Dialogue, Installation, Installer, switched_off
from backtrail.launch import release, without_shell

MARKETPLACE = "backtrail"
PLUGIN = f"backtrail@{MARKETPLACE}"


class ClaudeCodeInstaller(Installer):
    def is_present(self) -> bool:
        return bool(find_claude())

    def install(self, home: Home, dialogue: Dialogue) -> None:
        _check_settings()
        listed, folder = _listing(), release.plugin_folder(home)
        if not listed:  # A plugin that came from a git URL keeps that source.
            _claude("marketplace", "add", str(folder))
            _claude("install", PLUGIN)
        elif not listed.get("enabled"):
            _claude("enable", PLUGIN)
        dialogue.say("The plugin is installed. It records from your next Claude Code session on.")
        for act, wanted in (("search memory", ALLOW_RULES), ("save notes", [REMEMBER_RULE])):
            if not (rules := client.missing_rules(os.environ, wanted)):
                continue
            if dialogue.agrees(f"Let Claude {act} without asking each time?"):
                add_rules(rules)
                dialogue.say(f"Claude may now {act}, by a rule in {_settings()}.")
            else:
                command = home.command(client.TO_ALLOW)
                dialogue.say(f"Claude will ask to {act}, until you run {command}.")

    def uninstall(self) -> None:
        try:
            if not find_claude():
                return
            if listed := _listing():
                _claude("uninstall", PLUGIN, "--scope", listed.get("scope", "user"))
            if any(entry["name"] == MARKETPLACE for entry in _entries("marketplace", "list")):
                _claude("marketplace", "remove", MARKETPLACE)
        finally:
            remove_traces()

    def installation(self, home: Home) -> Installation | None:
        if not find_claude() or not (listed := _listing()):
            return None
        root = Path(listed["installPath"]) if listed.get("installPath") else None
        update = f"`claude plugin update {PLUGIN}`"
        return Installation(_examine(home, listed), listed.get("version"), root, update)


def _examine(home: Home, listed: Json) -> Finding:
    remedy = f"Run {home.command('install')}."
    if not listed.get("enabled"):
        return Finding("FAIL", "The plugin is disabled.", remedy)
    if listed.get("errors"):
        return Finding("FAIL", f"Claude Code says: {listed['errors']}", f"Uninstall it. {remedy}")
    _check_settings()
    paths = [client.MANAGED_SETTINGS, *client.project_settings_files(os.getcwd()), _settings()]
    if obstacle := switched_off("Claude Code", paths, "disableAllHooks", True):
        return obstacle
    if client.missing_rules(os.environ):
        remedy = f"Run {home.command(client.TO_ALLOW)}."
        return Finding("WARN", "Claude must ask before each search.", remedy)
    return passed("The plugin is enabled, and its read tools are allowed.")


def add_rules(rules: list[str]) -> None:
    def add(settings: Json) -> None:
        allowed = config_files.section(settings, "permissions").setdefault("allow", [])
        if not isinstance(allowed, list):
            raise ValueError("permissions.allow is not a list")
        allowed += rules

    config_files.edit(_settings(), add)


def remove_traces() -> None:
    """Remove the allow rules, and the empty entries that the plugin leaves behind."""

    def remove(settings: Json) -> None:
        allowed = items(mapping(settings.get("permissions")).get("allow"))
        allowed[:] = [rule for rule in allowed if rule not in (*ALLOW_RULES, REMEMBER_RULE)]
        for key in ("enabledPlugins", "extraKnownMarketplaces"):
            if settings.get(key) == {}:
                del settings[key]

    config_files.edit(_settings(), remove)


def _settings() -> Path:
    return client.settings_file(os.environ)


def _check_settings() -> None:
    """Fail if Claude Code could not read the user's settings either."""
    try:
        read_object(path := _settings())
    except ValueError as error:
        raise BacktrailError(f"{path} is not valid ({error}), so it was left alone.") from None


def _listing() -> Json | None:
    return next((entry for entry in _entries("list") if entry["id"] == PLUGIN), None)


def _entries(*arguments: str) -> list[Json]:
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
