"""Backtrail as a plugin of Claude Code."""

import os
from pathlib import Path
from typing import Any

from backtrail.base.finding import Finding, passed
from backtrail.base.home import Home
from backtrail.hosts.claude_code import plugin
from backtrail.hosts.claude_code.client import (
    ALLOW_RULES,
    MANAGED_SETTINGS,
    REMEMBER_RULE,
    TO_ALLOW,
    find_claude,
    missing_rules,
    project_settings_files,
    settings_file,
)
from backtrail.hosts.hook_files import switched_off
from backtrail.hosts.installer import Dialogue, Installation


def is_present() -> bool:
    return bool(find_claude())


def install(home: Home, dialogue: Dialogue) -> None:
    plugin.read_settings()  # before anything is changed
    plugin.install(home)
    dialogue.say("The plugin is installed. It records from your next Claude Code session on.")
    for act, wanted in (("search memory", ALLOW_RULES), ("save notes", [REMEMBER_RULE])):
        if not (rules := missing_rules(os.environ, wanted)):
            continue
        if dialogue.agrees(f"Let Claude {act} without asking each time?"):
            plugin.add_rules(rules)
            dialogue.say(f"Claude may now {act}, by a rule in {settings_file(os.environ)}.")
        else:
            dialogue.say(f"Claude will ask to {act}, until you run {home.command(TO_ALLOW)}.")


def uninstall() -> None:
    try:
        if find_claude():
            plugin.uninstall()
    finally:
        plugin.remove_traces()


def installation(home: Home) -> Installation | None:
    if not find_claude() or not (listed := plugin.listing()):
        return None
    root = Path(listed["installPath"]) if listed.get("installPath") else None
    update = f"`claude plugin update {plugin.PLUGIN}`"
    return Installation(_examine(home, listed), listed.get("version"), root, update)


def _examine(home: Home, listed: dict[str, Any]) -> Finding:
    remedy = f"Run {home.command('install')}."
    if not listed.get("enabled"):
        return Finding("FAIL", "The plugin is disabled.", remedy)
    if listed.get("errors"):
        return Finding("FAIL", f"Claude Code says: {listed['errors']}", f"Uninstall it. {remedy}")
    plugin.read_settings()  # which fails if Claude Code cannot read them either
    paths = [MANAGED_SETTINGS, *project_settings_files(os.getcwd()), settings_file(os.environ)]
    if obstacle := switched_off("Claude Code", paths, "disableAllHooks", True):
        return obstacle
    if missing_rules(os.environ):
        return Finding(
            "WARN", "Claude must ask before each search.", f"Run {home.command(TO_ALLOW)}."
        )
    return passed("The plugin is enabled, and its read tools are allowed.")
