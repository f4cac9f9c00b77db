"""Our hooks in a client's JSON file, which lists under `hooks` the entries for each event."""

import json
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from backtrail.base.finding import Finding, passed
from backtrail.base.home import Home
from backtrail.base.json_values import Json, items, mapping
from backtrail.hosts import config_files
from backtrail.hosts.installer import Installation


@dataclass(frozen=True)
class HookFile:
    name: str  # of the host
    title: str
    path: Path
    is_versioned: bool = False  # whether the client wants `"version": 1` in it

    @property
    def _mark(self) -> str:
        return f"BACKTRAIL_AGENT={self.name} "

    def command(self, home: Home, script: str) -> str:
        """Codex trusts a hook by its text, so this stays the same from version to version."""
        return f"{self.bare_command(home, script)} || true"

    def bare_command(self, home: Home, script: str) -> str:
        """For a client that bears a missing launcher. Its shell then need not fork."""
        launcher = shlex.quote(str(home.hook_launcher))
        return f"{self._mark}BACKTRAIL_CLIENT_PID=$PPID {launcher} {script}"

    def quick_command(self, home: Home, script: str) -> str:
        """It takes one process less, and still succeeds if the data folder is gone."""
        launcher = shlex.quote(str(home.hook_launcher))
        variables = f"{self._mark}BACKTRAIL_CLIENT_PID=$PPID"
        return f"[ -x {launcher} ] || exit 0; {variables} exec {launcher} {script}"

    def holding(self, ours: Mapping[str, Any]) -> config_files.Change:
        """The change that leaves one entry of ours for each of these events, and no other."""

        def change(config: Json) -> None:
            if self.is_versioned and ours:
                config.setdefault("version", 1)
            listed = config_files.section(config, "hooks")
            for event in dict.fromkeys([*ours, *(e for e in listed if self._is_ours(listed[e]))]):
                if not isinstance(entries := listed.get(event, []), list):
                    raise ValueError(f"hooks.{event} is not a list")
                if event not in ours or ours[event] not in entries:
                    kept = [rest for rest in map(self._without_ours, entries) if rest is not None]
                    listed[event] = [*kept, ours[event]] if event in ours else kept

        return change

    def _without_ours(self, entry: Any) -> Any:
        """The user may have added a hook to our group."""
        if not self._is_ours(entry):
            return entry
        theirs = [one for one in items(mapping(entry).get("hooks")) if not self._is_ours(one)]
        return entry | {"hooks": theirs} if theirs else None

    def is_installed(self) -> bool:
        return self.path.exists() and self._mark in config_files.read(self.path)

    def uninstall(self) -> None:
        if not self.is_installed():
            return
        config_files.edit(self.path, self.holding({}))
        # To such a client, a file without `hooks` is an error.
        if self.is_versioned and self.path.exists():
            rest = config_files.read(self.path)
            if "".join(rest.split()) == '{"version":1}' and not self.path.is_symlink():
                self.path.unlink()
            else:
                config_files.edit(self.path, lambda config: config.setdefault("hooks", {}))

    def positions(self) -> list[tuple[str, int, int]]:
        """Return the event of each hook of ours, its group's index there, and its own in that."""
        return [
            (event, group_index, index)
            for event, groups in mapping(config_files.load(self.path).get("hooks")).items()
            for group_index, group in enumerate(items(groups))
            for index, hook in enumerate(items(mapping(group).get("hooks")))
            if self._is_ours(hook)
        ]

    def installation(self, home: Home, obstacle: Finding | None = None) -> Installation | None:
        """`obstacle` is whatever else keeps the client from running the hooks."""
        if not self.is_installed():
            return None
        launcher = json.dumps(shlex.quote(str(home.hook_launcher)), ensure_ascii=False)[1:-1]
        if not config_files.load(self.path):
            problem = f"{self.title} runs no hooks, because {self.path} does not parse."
            return Installation(Finding("FAIL", problem, "Mend that file."))
        if launcher in config_files.read(self.path):
            return Installation(obstacle or passed(f"The hooks are in {self.title}."))
        remedy = f"Run {home.command(f'install --agent {self.name}')}."
        problem = f"{self.title}'s hooks name another data folder."
        return Installation(Finding("FAIL", problem, remedy))

    def _is_ours(self, entry: object) -> bool:
        return self._mark in json.dumps(entry)


def switched_off(title: str, paths: Iterable[Path], name: str, off: bool) -> Finding | None:
    """Report a setting that has its `off` value in the first of these files that sets it."""
    value, path = config_files.setting(paths, *name.split("."))
    if value is not off:
        return None
    problem = f"{title} runs no hooks, because {name} is {json.dumps(off)}."
    return Finding("FAIL", problem, f"Remove {name} from {path}.")
