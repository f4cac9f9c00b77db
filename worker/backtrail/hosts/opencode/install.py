"""Installs Backtrail in opencode, where a plugin takes the place of hooks."""

import json
from pathlib import Path

from backtrail.base.errors import BacktrailError
from backtrail.base.files import write_file
from backtrail.base.finding import Finding, passed
from backtrail.base.home import Home
from backtrail.hosts import config_files
from backtrail.hosts.installer import Dialogue, Installation, Installer
from backtrail.hosts.mcp_clients import McpConfig

_MARK = "// Written by Backtrail"


class OpencodeInstaller(Installer):
    program = "opencode"

    @property
    def server(self) -> McpConfig:
        commented = self.folder / "opencode.jsonc"
        return McpConfig(commented if commented.exists() else commented.with_suffix(".json"), "mcp")

    def install(self, home: Home, dialogue: Dialogue) -> None:
        if self._plugin.exists() and not self._has_plugin():
            raise BacktrailError(f"{self._plugin} is not Backtrail's, so it was left alone.")
        self.server.install(home)
        write_file(self._plugin, _source(home))
        self._install_skills()
        dialogue.say(
            "opencode has the plugin, the MCP tools and the skills, from its next start on."
        )

    def uninstall(self) -> None:
        if self._has_plugin():
            self._plugin.unlink()
        self._uninstall_skills()
        self.server.uninstall()

    def installation(self, home: Home) -> Installation | None:
        if not self._has_plugin():
            return None
        text, remedy = config_files.read(self._plugin), self._install_again(home)
        if _launcher(home) not in text:
            problem = "opencode's plugin names another data folder."
            return Installation(Finding("FAIL", problem, remedy))
        if text != _source(home):
            return Installation(Finding("WARN", "opencode's plugin is of another version.", remedy))
        return Installation(passed("The plugin is in opencode."))

    @property
    def _plugin(self) -> Path:
        return self.folder / "plugins" / "backtrail.js"

    def _has_plugin(self) -> bool:
        return self._plugin.is_file() and config_files.read(self._plugin).startswith(_MARK)


def _launcher(home: Home) -> str:
    return json.dumps(str(home.hook_launcher))


def _source(home: Home) -> str:
    template = Path(__file__).with_name("plugin.js").read_text(encoding="utf-8")
    return template.replace('"HOOK_LAUNCHER"', _launcher(home))
