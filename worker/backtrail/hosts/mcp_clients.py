"""Adds our MCP server to a client's config, and lists the clients that get nothing else."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from backtrail.base.home import Home
from backtrail.base.json_values import Json, mapping
from backtrail.hosts import config_files

SERVER = "backtrail"
# Other names that `install --agent` takes.
ALIASES = {
    "claude": "claude-code",
    "gemini-cli": "gemini",
    "qwen-code": "qwen",
    "vs-code": "vscode",
    "code": "vscode",
    "devin-desktop": "devin",
}
# Windsurf became Devin Desktop, where only the legacy agent reads the old file.
SUCCESSORS = {"windsurf": "devin"}


@dataclass(frozen=True)
class McpConfig:
    """The file in which a client lists its MCP servers."""

    path: Path
    section: str = "mcpServers"
    needs_type: bool = False

    def is_present(self) -> bool:
        return self.path.parent.is_dir()

    def entry(self, home: Home) -> dict[str, Any]:
        if self.section == "mcp":
            return {"type": "local", "command": [str(home.launcher), "mcp"], "enabled": True}
        entry: dict[str, Any] = {"command": str(home.launcher), "args": ["mcp"]}
        return {"type": "stdio", **entry} if self.needs_type else entry

    def adding(self, home: Home) -> config_files.Change:
        """Return the change that adds our server. What the user has put in its entry stays."""

        def add(config: Json) -> None:
            servers = config_files.section(config, self.section)
            servers[SERVER] = mapping(servers.get(SERVER)) | self.entry(home)

        return add

    def install(self, home: Home) -> None:
        config_files.edit(self.path, self.adding(home))

    def uninstall(self) -> None:
        if self.path.exists() and SERVER in config_files.read(self.path):
            config_files.edit(
                self.path, lambda config: mapping(config.get(self.section)).pop(SERVER, None)
            )


def clients() -> dict[str, McpConfig]:
    user = Path.home()
    config = Path(os.environ.get("XDG_CONFIG_HOME") or user / ".config")
    apps = user / "Library" / "Application Support" if sys.platform == "darwin" else config
    if sys.platform == "win32":
        apps = Path(os.environ.get("APPDATA") or user / "AppData" / "Roaming")
    return {
        "vscode": McpConfig(apps / "Code" / "User" / "mcp.json", "servers", needs_type=True),
        "windsurf": McpConfig(user / ".codeium" / "windsurf" / "mcp_config.json"),
        "devin": McpConfig(config / "devin" / "mcp_config.json"),
        "claude-desktop": McpConfig(apps / "Claude" / "claude_desktop_config.json"),
    }
