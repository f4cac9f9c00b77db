"""Installs Backtrail in Codex.

It is not a plugin there, because Codex starts a plugin's server in the plugin's folder, where the
server cannot tell the project.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from backtrail.base.finding import Finding
from backtrail.base.json_values import Json, items, mapping
from backtrail.base.place import locate
from backtrail.hosts import config_files
from backtrail.hosts.installer import PLAIN_COMMAND, HookInstaller, switched_off


class CodexInstaller(HookInstaller):
    program = "codex"
    hooks_file = "hooks.json"
    command = PLAIN_COMMAND + " || true"
    server_file = "config.toml"
    server_section = "mcp_servers"
    closing_words = ".\nIt silently skips hooks until you trust them: start codex and run /hooks."

    def entry(self, event: str, command: str) -> Json:
        timeout = 2 if event == "SessionEnd" else 10
        return {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}

    def obstacle(self) -> Finding | None:
        if finding := self._feature_is_off():
            return finding
        if not (skipped := ", ".join(self._skipped_events())):
            return None
        problem = f"Codex skips hooks that you have not trusted or have disabled: {skipped}."
        return Finding("WARN", problem, "Start codex and run /hooks.")

    def _feature_is_off(self) -> Finding | None:
        """A project's own config counts only if the user trusts the project."""
        place, paths = locate(os.getcwd()), [self.server.path, Path("/etc/codex/config.toml")]
        if config_files.setting(paths, "projects", place.root, "trust_level").value == "trusted":
            paths.insert(0, Path(place.worktree, ".codex", "config.toml"))
        name = "hooks" if config_files.setting(paths, "features", "hooks").path else "codex_hooks"
        return switched_off("Codex", paths, f"features.{name}", False)

    def _skipped_events(self) -> Iterator[str]:
        """Codex notes the user's trust in a hook under its file, its event and its position."""
        states = mapping(config_files.setting([self.server.path], "hooks", "state").value)
        spellings = self.hooks_path, self.folder.resolve() / self.hooks_file
        for event, position in self._positions():
            name = re.sub("(?<=[a-z])(?=[A-Z])", "_", event).lower()
            noted = (mapping(states.get(f"{path}:{name}:{position}")) for path in spellings)
            if not any(one.get("trusted_hash") and one.get("enabled", True) for one in noted):
                yield event

    def _positions(self) -> Iterator[tuple[str, str]]:
        for event, groups in mapping(config_files.load(self.hooks_path).get("hooks")).items():
            for group_index, group in enumerate(items(groups)):
                for index, hook in enumerate(items(mapping(group).get("hooks"))):
                    if self.is_ours(hook):
                        yield event, f"{group_index}:{index}"
