"""Codex: hooks, the MCP server and the skills, in its own folder.

Not as a plugin, because Codex starts a plugin's server in the plugin's folder, where it cannot
tell the project.
"""

import json
import re
import shlex
import shutil
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import InlineTable, Table

from backtrail.base.files import write_file
from backtrail.base.finding import Finding, passed
from backtrail.base.home import Home
from backtrail.base.rendezvous import ROOT
from backtrail.hosts import config_files, jsonc
from backtrail.hosts.codex.history import user_folder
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
_MARK = "BACKTRAIL_AGENT=codex"


def install(home: Home, dialogue: Dialogue) -> None:
    folder, hook = user_folder(), shlex.quote(str(home.hook_launcher))
    # Codex trusts a hook by its text, so this one stays the same from version to version.
    hooks = {
        event: {
            "type": "command",
            "command": f"{_MARK} BACKTRAIL_CLIENT_PID=$PPID {hook} {script} || true",
            "timeout": 10,
        }
        for event, script in _SCRIPTS.items()
    }
    hooks["SessionEnd"]["timeout"] = 2
    server = {"command": str(home.launcher), "args": ["mcp"]}
    changes = {
        folder / "hooks.json": lambda text: _with_hooks(text, hooks),
        folder / "config.toml": lambda text: _with_server(text, server),
    }
    for path, change in changes.items():  # both must parse before either is touched
        config_files.edit(path, lambda text, change=change: change(text) and text)  # type: ignore[misc]
    for path, change in changes.items():
        config_files.edit(path, change)
    for source, target in _skills().items():
        lines = source.read_text(encoding="utf-8").split("\n")
        plain = (one for one in lines if "allowed-tools:" not in one and "$ARGUMENTS" not in one)
        write_file(target / "SKILL.md", "\n".join(plain))
    dialogue.say("Codex has the hooks, the MCP tools and the skills.")
    dialogue.say(
        "It skips hooks, without a word, until you trust them: start codex and run /hooks."
    )


def uninstall() -> None:
    if is_installed():
        config_files.edit(user_folder() / "hooks.json", lambda text: _with_hooks(text, {}))
    if (
        config := user_folder() / "config.toml"
    ).exists() and SERVER.encode() in config.read_bytes():
        config_files.edit(config, lambda text: _with_server(text, None))
    for target in _skills().values():
        shutil.rmtree(target, ignore_errors=True)


def installation(home: Home) -> Installation | None:
    if not is_installed():
        return None
    hooks = config_files.read(user_folder() / "hooks.json")
    if json.dumps(shlex.quote(str(home.hook_launcher)), ensure_ascii=False)[1:-1] not in hooks:
        remedy = f"Run {home.command('install --agent codex')}."
        return Installation(Finding("FAIL", "Codex's hooks name another data folder.", remedy))
    return Installation(passed("The hooks are in Codex. They run only once you trust them there."))


def is_installed() -> bool:
    hooks = user_folder() / "hooks.json"
    return hooks.exists() and _MARK.encode() in hooks.read_bytes()


def _skills() -> dict[Path, Path]:
    """Each of ours, and its folder in Codex."""
    found = Path(ROOT, "skills").glob("*/SKILL.md")
    return {path: user_folder() / "skills" / f"backtrail-{path.parent.name}" for path in found}


def _with_hooks(text: str, hooks: dict[str, Any]) -> str:
    for event in _SCRIPTS:
        groups = jsonc.loads(text).get("hooks", {})
        groups = groups.get(event, []) if isinstance(groups, dict) else None
        if not isinstance(groups, list):
            raise ValueError(f"hooks.{event} is not a list")
        ours = [{"hooks": [hooks[event]]}] if hooks else []
        if ours and ours[0] in groups:
            continue
        kept = [group for group in groups if _MARK not in json.dumps(group)] + ours
        text = (
            jsonc.with_member(text, "hooks", event, kept)
            if kept
            else jsonc.without_member(text, "hooks", event)
        )
    return text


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
