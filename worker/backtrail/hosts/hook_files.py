"""Our hooks in a client's JSON file, which lists under `hooks` the entries for each event."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from backtrail.base.finding import Finding, passed
from backtrail.base.home import Home
from backtrail.base.json_values import items, mapping
from backtrail.hosts import config_files, jsonc
from backtrail.hosts.installer import Installation


@dataclass(frozen=True)
class HookFile:
    name: str  # of the host
    title: str
    path: Path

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

    def with_entries(self, text: str, ours: Mapping[str, Any]) -> str:
        """One entry of ours for each of these events, and none for any other."""
        if not isinstance(listed := jsonc.loads(text).get("hooks", {}), dict):
            raise ValueError("hooks is not an object")
        for event in dict.fromkeys([*ours, *filter(lambda e: self._is_ours(listed[e]), listed)]):
            if not isinstance(entries := listed.get(event, []), list):
                raise ValueError(f"hooks.{event} is not a list")
            if event in ours and ours[event] in entries:
                continue
            kept = [rest for entry in entries if (rest := self._without_ours(entry)) is not None]
            if kept := [*kept, ours[event]] if event in ours else kept:
                text = jsonc.with_member(text, "hooks", event, kept)
            else:
                text = jsonc.without_member(text, "hooks", event)
        return text

    def _without_ours(self, entry: Any) -> Any:
        """The user may have added a hook to our group."""
        if not self._is_ours(entry):
            return entry
        theirs = [one for one in items(mapping(entry).get("hooks")) if not self._is_ours(one)]
        return entry | {"hooks": theirs} if theirs else None

    def is_installed(self) -> bool:
        return self.path.exists() and self._mark in config_files.read(self.path)

    def uninstall(self) -> None:
        if self.is_installed():
            config_files.edit(self.path, lambda text: self.with_entries(text, {}))

    def installation(self, home: Home, caveat: str = "") -> Installation | None:
        if not self.is_installed():
            return None
        launcher = json.dumps(shlex.quote(str(home.hook_launcher)), ensure_ascii=False)[1:-1]
        if launcher in config_files.read(self.path):
            return Installation(passed(f"The hooks are in {self.title}. {caveat}".strip()))
        remedy = f"Run {home.command(f'install --agent {self.name}')}."
        problem = f"{self.title}'s hooks name another data folder."
        return Installation(Finding("FAIL", problem, remedy))

    def _is_ours(self, entry: object) -> bool:
        return self._mark in json.dumps(entry)
