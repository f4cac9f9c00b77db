"""The off switches, which hold in the worker and on the slow path alike."""

from __future__ import annotations

import os
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from backtrail.edge.event import Event
from backtrail.edge.home import Home, locked, read_object, read_state, write_object

DEFAULT_SKIP_TOOLS = ["ToolSearch", "ListMcpResourcesTool", "TaskList", "TaskGet"]
_KEYS = ("excluded_projects", "skip_tools")


@dataclass(frozen=True)
class Switches:
    excluded_projects: list[str]
    skip_tools: list[str]

    def excludes(self, event: Event) -> bool:
        """An agent may also reach into an excluded folder from another."""
        place, uses = event.place, event.entry.files if event.entry else []
        files = (os.path.join(place.worktree, use.path) for use in uses)
        return self.excludes_folders(event.folder, event.cwd, place.worktree, place.root, *files)

    def excludes_folders(self, *given: str) -> bool:
        """A glob excludes the folders that it matches, and everything below them."""
        if not self.excluded_projects:
            return False
        paths = [Path(folder) for folder in given if folder]
        folders = {str(folder) for path in paths for folder in (path, *path.parents)}
        globs = [spelling for glob in self.excluded_projects for spelling in _spellings(glob)]
        return any(fnmatchcase(folder, glob) for folder in folders for glob in globs)

    def skips(self, event: Event) -> bool:
        return self.skips_tool(event.entry.tool if event.entry and event.action == "tool" else None)

    def skips_tool(self, tool: str | None) -> bool:
        return tool is not None and any(fnmatchcase(tool, glob) for glob in self.skip_tools)


def read_switches(home: Home) -> Switches:
    """While settings.json is broken, the last good values hold: no typo ends an exclusion."""
    last_good = home.state / "switches.json"
    try:
        settings = read_object(home.settings)
        values = {key: as_list(settings[key]) for key in _KEYS if key in settings}
    except (OSError, ValueError):
        values = read_state(last_good)
    else:
        if values != read_state(last_good):
            write_object(last_good, values)
    return Switches(values.get(_KEYS[0], []), values.get(_KEYS[1], DEFAULT_SKIP_TOOLS))


def was_uninstalled(home: Home, event: Event) -> bool:
    """Open sessions keep their hooks after `uninstall`. A new one has them only if we are back."""
    if event.action == "start" and event.cause == "startup":
        home.uninstalled.unlink(missing_ok=True)
    return home.uninstalled.exists()


def as_list(value: Any) -> list[str]:
    """A list of names, which may be written as one string with commas."""
    if value is None or isinstance(value, str):
        value = (value or "").split(",")
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError("should be a list of strings")
    return [item.strip() for item in value if item.strip()]


class Pauses:
    """What `pause` turned off: `*`, or projects by name, each with the folders of its checkouts."""

    EVERYTHING = "*"

    def __init__(self, home: Home) -> None:
        self._path = home.state / "paused.json"

    def names(self) -> list[str]:
        return sorted(read_state(self._path))

    def covering(self, root: str, project: str | None = None) -> str | None:
        """The pause, if any, that holds for a repository's folder or a project's name."""
        paused = read_state(self._path)
        names = (
            n for n, roots in paused.items() if n in (self.EVERYTHING, project) or root in roots
        )
        return next(names, None)

    def pause(self, name: str, roots: list[str]) -> None:
        with locked(self._path.with_suffix(".lock")):
            write_object(self._path, {**read_state(self._path), name: roots})

    def resume(self, name: str) -> None:
        """Resuming everything also ends the pauses of single projects."""
        with locked(self._path.with_suffix(".lock")):
            paused = read_state(self._path) if name != self.EVERYTHING else {}
            paused.pop(name, None)
            write_object(self._path, paused)


def _spellings(glob: str) -> list[str]:
    glob = os.path.expanduser(glob).rstrip("/") or "/"
    glob = glob.removesuffix("/**").removesuffix("/*") or "/"
    # Places are real paths, and the glob may lead through a symlink. A bare name matches anywhere.
    return [glob, os.path.realpath(glob)] if glob.startswith("/") else [glob, f"*/{glob}"]
