"""Puts Backtrail into a client's configuration, checks it there, and takes it out again."""

import json
import shlex
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from backtrail.base.files import write_file
from backtrail.base.finding import Finding, passed
from backtrail.base.home import Home
from backtrail.base.json_values import Json, items, mapping
from backtrail.base.rendezvous import ROOT
from backtrail.hosts import config_files
from backtrail.hosts.mcp_clients import McpConfig

# The forms of a hook's command line. Codex trusts a hook by its text, so they must not change.
PLAIN_COMMAND = "{variables} {launcher} {script}"
# This one succeeds even if the data folder is gone, and its shell need not fork.
GUARDED_COMMAND = "[ -x {launcher} ] || exit 0; {variables} exec {launcher} {script}"
# Some clients deny a call if the hook before it fails, so this succeeds whatever the launcher does.
# The braces are for a client that adds the payload to the line.
BEFORE_A_CALL = "{{ {variables} {launcher} {script} before 2>/dev/null; true; }}"


@dataclass(frozen=True)
class Dialogue:
    say: Callable[[str], None]
    agrees: Callable[[str], bool]  # It returns False where nobody can be asked.


@dataclass(frozen=True)
class Installation:
    finding: Finding
    version: str | None = None  # of a copy that the client keeps
    root: Path | None = None  # from which that copy runs
    how_to_update: str = ""


@dataclass
class Installer(ABC):
    """Its fields come from the client's `Host`."""

    name: str
    title: str
    user_folder: Callable[[], Path]
    scripts: dict[str, str]  # by the name of their event
    matchers: dict[str, str]  # of the events that come before a call

    program: ClassVar[str] = ""  # the client's command

    @property
    def folder(self) -> Path:
        return self.user_folder()

    def is_present(self) -> bool:
        """Whether the client is on this machine."""
        return bool(self.program and shutil.which(self.program)) or self.folder.is_dir()

    @abstractmethod
    def install(self, home: Home, dialogue: Dialogue) -> None: ...

    @abstractmethod
    def uninstall(self) -> None: ...

    @abstractmethod
    def installation(self, home: Home) -> Installation | None:
        """Check the installation, or return None if Backtrail is not in the client."""

    def lacks_hook_before_a_call(self) -> bool:
        """Whether an earlier release installed us here, so that no call can be held."""
        return False

    def _install_skills(self) -> None:
        for source, target in self._skill_folders().items():
            lines = source.read_text(encoding="utf-8").split("\n")
            # Only Claude Code reads these.
            kept = (one for one in lines if "allowed-tools:" not in one and "$ARGUMENTS" not in one)
            # A skill is listed by its name, and a bare `remember` would replace Qwen Code's own.
            text = "\n".join(kept).replace(f"name: {source.parent.name}", f"name: {target.name}", 1)
            write_file(target / "SKILL.md", text)

    def _uninstall_skills(self) -> None:
        for target in self._skill_folders().values():
            shutil.rmtree(target, ignore_errors=True)

    def _skill_folders(self) -> dict[Path, Path]:
        sources = Path(ROOT, "skills").glob("*/SKILL.md")
        return {path: self.folder / "skills" / f"backtrail-{path.parent.name}" for path in sources}

    def _install_again(self, home: Home) -> str:
        return f"Run {home.command(f'install --agent {self.name}')}."


class HookInstaller(Installer):
    """Installs the hooks in `Host.hooks`, the MCP server and the skills, as these fields say."""

    hooks_file: ClassVar[str]  # It lists the entries for each event under `hooks`.
    is_versioned: ClassVar[bool] = False  # The client wants `"version": 1` in that file.
    command: ClassVar[str] = PLAIN_COMMAND
    command_before_a_call: ClassVar[str] = BEFORE_A_CALL
    server_file: ClassVar[str]
    server_section: ClassVar[str] = "mcpServers"
    server_needs_type: ClassVar[bool] = False
    closing_words: ClassVar[str] = ", from its next start on."

    def entry(self, event: str, command: str) -> Json:
        """Return what the hooks file lists for that event."""
        return {"hooks": [{"type": "command", "command": command, "timeout": 10}]}

    def obstacle(self) -> Finding | None:
        """Return whatever keeps the client from running hooks that are installed."""
        return None

    @property
    def hooks_path(self) -> Path:
        return self.folder / self.hooks_file

    @property
    def server(self) -> McpConfig:
        path = self.folder / self.server_file
        return McpConfig(path, self.server_section, self.server_needs_type)

    def install(self, home: Home, dialogue: Dialogue) -> None:
        variables = f"{self._mark}BACKTRAIL_CLIENT_PID=$PPID"
        launcher = shlex.quote(str(home.hook_launcher))
        entries = {}
        for event, script in self.scripts.items():
            matcher = {"matcher": self.matchers[event]} if event in self.matchers else {}
            form = self.command_before_a_call if matcher else self.command
            line = form.format(variables=variables, launcher=launcher, script=script)
            entries[event] = matcher | self.entry(event, line)
        config_files.edit_all(
            (self.server.path, self.server.adding(home)),
            (self.hooks_path, lambda config: self._set_entries(config, entries)),
        )
        self._install_skills()
        installed = f"{self.title} has the hooks, the MCP tools and the skills"
        dialogue.say(installed + self.closing_words)

    def uninstall(self) -> None:
        if self._has_hooks():
            self._remove_hooks()
        self.server.uninstall()
        self._uninstall_skills()

    def installation(self, home: Home) -> Installation | None:
        if not self._has_hooks():
            return None
        title, path = self.title, self.hooks_path
        if not config_files.load(path):
            problem = f"{title} runs no hooks, because {path} does not parse."
            return Installation(Finding("FAIL", problem, "Fix that file."))
        launcher = json.dumps(shlex.quote(str(home.hook_launcher)), ensure_ascii=False)[1:-1]
        if launcher not in config_files.read(path):
            problem = f"{title}'s hooks name another data folder."
            return Installation(Finding("FAIL", problem, self._install_again(home)))
        obstacle = self.obstacle()
        if self.lacks_hook_before_a_call() and not (obstacle and obstacle.status == "FAIL"):
            problem = f"{title} has no hook before a call, so no lesson can hold one there."
            return Installation(Finding("WARN", problem, self._install_again(home)))
        return Installation(obstacle or passed(f"The hooks are in {title}."))

    def lacks_hook_before_a_call(self) -> bool:
        if not self._has_hooks():
            return False
        listed = mapping(config_files.load(self.hooks_path).get("hooks"))
        return not all(self.is_ours(listed.get(event)) for event in self.matchers)

    def is_ours(self, entry: object) -> bool:
        return self._mark in json.dumps(entry)

    @property
    def _mark(self) -> str:
        return f"BACKTRAIL_AGENT={self.name} "

    def _has_hooks(self) -> bool:
        return self.hooks_path.exists() and self._mark in config_files.read(self.hooks_path)

    def _set_entries(self, config: Json, ours: Json) -> None:
        """Leave one entry of ours for each of these events, and none for any other."""
        if self.is_versioned and ours:
            config.setdefault("version", 1)
        listed = config_files.section(config, "hooks")
        former = [event for event in listed if self.is_ours(listed[event])]
        for event in dict.fromkeys([*ours, *former]):
            if not isinstance(entries := listed.get(event, []), list):
                raise ValueError(f"hooks.{event} is not a list")
            if event not in ours or ours[event] not in entries:
                kept = [rest for rest in map(self._without_ours, entries) if rest is not None]
                listed[event] = [*kept, ours[event]] if event in ours else kept

    def _without_ours(self, entry: Any) -> Any:
        """Remove our hook from an entry, and keep any that the user has added beside it."""
        if not self.is_ours(entry):
            return entry
        theirs = [one for one in items(mapping(entry).get("hooks")) if not self.is_ours(one)]
        return entry | {"hooks": theirs} if theirs else None

    def _remove_hooks(self) -> None:
        path = self.hooks_path
        config_files.edit(path, lambda config: self._set_entries(config, {}))
        # To a client that wants a version, a file without `hooks` is an error.
        if self.is_versioned and path.exists():
            is_empty = "".join(config_files.read(path).split()) == '{"version":1}'
            if is_empty and not path.is_symlink():
                path.unlink()
            else:
                config_files.edit(path, lambda config: config.setdefault("hooks", {}))


def switched_off(title: str, paths: Iterable[Path], name: str, off: bool) -> Finding | None:
    """Report a setting that has its `off` value in the first of these files that sets it."""
    value, path = config_files.setting(paths, *name.split("."))
    if value is not off:
        return None
    problem = f"{title} runs no hooks, because {name} is {json.dumps(off)}."
    return Finding("FAIL", problem, f"Remove {name} from {path}.")
