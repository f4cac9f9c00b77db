"""Installs Backtrail in Gemini CLI, whose settings hold both the hooks and the MCP server."""

import os
import sys
from pathlib import Path

from backtrail.base.finding import Finding
from backtrail.base.json_values import Json, items
from backtrail.hosts import config_files
from backtrail.hosts.installer import GUARDED_COMMAND, HookInstaller, switched_off
from backtrail.hosts.mcp_clients import SERVER, McpConfig

_SYSTEM_SETTINGS = (
    "/Library/Application Support/GeminiCli/settings.json"
    if sys.platform == "darwin"
    else "/etc/gemini-cli/settings.json"
)


class GeminiInstaller(HookInstaller):
    program = "gemini"
    hooks_file = server_file = "settings.json"
    # It may keep its environment from hooks, but fills in the variables that its settings name.
    command = 'export BACKTRAIL_DISABLE="$BACKTRAIL_DISABLE"; ' + GUARDED_COMMAND
    closing_words = ", in folders it trusts."

    def entry(self, event: str, command: str) -> Json:
        hook = {"name": SERVER, "type": "command", "timeout": 10_000, "command": command}
        return {"hooks": [hook]}

    def uninstall(self) -> None:
        super().uninstall()
        # Earlier releases put the server there, wherever GEMINI_CLI_HOME led.
        McpConfig(Path.home() / ".gemini" / self.server_file).uninstall()

    def obstacle(self) -> Finding | None:
        system = Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or _SYSTEM_SETTINGS)
        paths = [system, self.hooks_path, system.with_name("system-defaults.json")]
        if is_trusted := self._trusts(Path.cwd(), paths):
            paths.insert(1, Path.cwd() / ".gemini" / "settings.json")
        for path in reversed(paths):
            if SERVER in items(config_files.setting([path], "hooksConfig", "disabled").value):
                remedy = f"Remove {SERVER} from hooksConfig.disabled in {path}."
                return Finding("FAIL", "Gemini CLI has Backtrail's hooks disabled.", remedy)
        finding = switched_off("Gemini CLI", paths, "hooksConfig.enabled", False)
        if finding or is_trusted:
            return finding
        problem = f"Gemini CLI runs no hooks in {Path.cwd()}, because it does not trust the folder."
        return Finding("WARN", problem, "To record there, start gemini and trust the folder.")

    def _trusts(self, folder: Path, settings: list[Path]) -> bool:
        """Of the rules that cover the folder, the one with the longest path decides."""
        if (forced := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
            return forced == "true"
        if config_files.setting(settings, "security", "folderTrust", "enabled").value is False:
            return True
        usual = self.folder / "trustedFolders.json"
        rules = config_files.load(Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or usual))
        for path in sorted(rules, key=len, reverse=True):
            top = Path(path).parent if rules[path] == "TRUST_PARENT" else Path(path)
            if folder.resolve().is_relative_to(top.resolve()):
                return bool(rules[path] != "DO_NOT_TRUST")
        return False
