"""Installs Backtrail in Qwen Code, whose settings hold both the hooks and the MCP server."""

import os
import sys
from pathlib import Path

from backtrail.base.finding import Finding
from backtrail.hosts.installer import HookInstaller, switched_off

_SYSTEM_SETTINGS = (
    "/Library/Application Support/QwenCode/settings.json"
    if sys.platform == "darwin"
    else "/etc/qwen-code/settings.json"
)


class QwenInstaller(HookInstaller):
    program = "qwen"
    hooks_file = server_file = "settings.json"

    def obstacle(self) -> Finding | None:
        paths = settings_files(self.folder)
        paths.insert(1, Path.cwd() / ".qwen" / "settings.json")
        return switched_off("Qwen Code", paths, "disableAllHooks", True)


def settings_files(user_folder: Path) -> list[Path]:
    """Return the files that hold in every project. An earlier one overrides a later one."""
    system = Path(os.environ.get("QWEN_CODE_SYSTEM_SETTINGS_PATH") or _SYSTEM_SETTINGS)
    return [system, user_folder / "settings.json", system.with_name("system-defaults.json")]
