"""Installs Backtrail in Copilot CLI, where the hooks have a file of their own."""

import os
from dataclasses import replace
from pathlib import Path

from backtrail.base.finding import Finding
from backtrail.base.json_values import Json
from backtrail.base.place import locate
from backtrail.hosts.copilot.host import HOOKS_FILE
from backtrail.hosts.installer import GUARDED_COMMAND, HookInstaller, switched_off

_PROJECT_SETTINGS = (
    *(".github/copilot/settings.local.json", ".github/copilot/settings.json"),
    *(".claude/settings.local.json", ".claude/settings.json"),
)


class CopilotInstaller(HookInstaller):
    # It is found by its folder alone, since a tool of AWS is also called `copilot`.
    hooks_file = HOOKS_FILE
    is_versioned = True
    command = GUARDED_COMMAND
    server_file = "mcp-config.json"
    server_needs_type = True
    closing_words = "."

    def entry(self, event: str, command: str) -> Json:
        return {"type": "command", "bash": command, "timeoutSec": 10}

    def obstacle(self) -> Finding | None:
        paths = [Path(locate(os.getcwd()).worktree, name) for name in _PROJECT_SETTINGS]
        paths += [self.folder / "settings.json", self.folder / "config.json"]
        if not (finding := switched_off("Copilot CLI", paths, "disableAllHooks", True)):
            return None
        # It heeds a project's only if it trusts the folder, and the user's not in every version.
        detail = "Copilot CLI may run no hooks, because disableAllHooks is true."
        return replace(finding, status="WARN", detail=detail)
