"""opencode: a plugin, the MCP server and the skills, in its own folder."""

import json
import shutil
from pathlib import Path

from backtrail.base.errors import BacktrailError
from backtrail.base.files import write_file
from backtrail.base.finding import Finding, passed
from backtrail.base.home import Home
from backtrail.hosts import config_files, mcp_clients, skills
from backtrail.hosts.installer import Dialogue, Installation
from backtrail.hosts.opencode.history import user_folder

_MARK = "// Written by Backtrail"


def is_present() -> bool:
    return bool(shutil.which("opencode")) or user_folder().is_dir()


def install(home: Home, dialogue: Dialogue) -> None:
    if _plugin().exists() and not _is_installed():
        raise BacktrailError(f"{_plugin()} is not Backtrail's, so it was left alone.")
    mcp_clients.clients()["opencode"].install(home)
    write_file(_plugin(), _source(home))
    skills.install(user_folder() / "skills")
    dialogue.say("opencode has the plugin, the MCP tools and the skills, from its next start on.")


def uninstall() -> None:
    if _is_installed():
        _plugin().unlink()
    skills.uninstall(user_folder() / "skills")
    mcp_clients.clients()["opencode"].uninstall()


def installation(home: Home) -> Installation | None:
    if not _is_installed():
        return None
    text, remedy = config_files.read(_plugin()), f"Run {home.command('install --agent opencode')}."
    if _launcher(home) not in text:
        return Installation(Finding("FAIL", "opencode's plugin names another data folder.", remedy))
    if text != _source(home):
        return Installation(Finding("WARN", "opencode's plugin is of another version.", remedy))
    return Installation(passed("The plugin is in opencode."))


def _plugin() -> Path:
    return user_folder() / "plugins" / "backtrail.js"


def _is_installed() -> bool:
    return _plugin().is_file() and config_files.read(_plugin()).startswith(_MARK)


def _launcher(home: Home) -> str:
    return json.dumps(str(home.hook_launcher))


def _source(home: Home) -> str:
    template = Path(__file__).with_name("plugin.js").read_text(encoding="utf-8")
    return template.replace('"HOOK_LAUNCHER"', _launcher(home))
