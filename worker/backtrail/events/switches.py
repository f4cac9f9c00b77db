"""The off switches, which hold in the worker and on the slow path alike."""

from __future__ import annotations

import os
from dataclasses import dataclass
from fnmatch import fnmatchcase
from glob import iglob
from pathlib import Path
from typing import Any

from backtrail.base.files import read_object, read_state, write_object
from backtrail.base.home import Home
from backtrail.base.place import locate
from backtrail.base.system import slashed
from backtrail.base.system.paths import comparable, is_absolute, normal, real
from backtrail.events.event import Event
from backtrail.events.reach import paths_reached

DEFAULT_SKIP_TOOLS = ["ToolSearch", "ListMcpResourcesTool", "TaskList", "TaskGet"]
_KEYS = ("excluded_projects", "skip_tools")


@dataclass(frozen=True)
class Switches:
    excluded_projects: list[str]
    skip_tools: list[str]

    def excludes(self, event: Event) -> bool:
        """Whether the event is in an excluded folder, or reaches into one."""
        if not self.excluded_projects:
            return False
        own = (event.folder, event.cwd, event.place.worktree, event.place.root)
        return self.excludes_folders(*own, *paths_reached(event))

    def excludes_folders(self, *given: str) -> bool:
        """Whether a glob matches one of the folders, a folder above it, or its repository."""
        if not self.excluded_projects:
            return False
        named = {folder for folder in given if folder}
        places = [
            locate(folder) for folder in named if os.path.isabs(folder) and "\0" not in folder
        ]
        tops = {top for place in places for top in (place.root, place.worktree)}
        paths = [Path(folder) for folder in (*tops, *map(normal, named))]
        folders = {comparable(str(folder)) for path in paths for folder in (path, *path.parents)}
        globs = [
            comparable(spelling) for glob in self.excluded_projects for spelling in _spellings(glob)
        ]
        return any(fnmatchcase(folder, glob) for folder in folders for glob in globs)

    def excluded_repositories(self) -> list[str]:
        """Return the repositories that an absolute glob matches, or that lie just below a match."""
        globs = (_spellings(glob)[0] for glob in self.excluded_projects)
        patterns = (f"{glob}{below}/.git" for glob in globs for below in ("", "/*", "/*/*"))
        found = (iglob(pattern) for pattern in patterns if is_absolute(pattern))
        return [slashed(os.path.dirname(git)) for matches in found for git in matches]

    def skips(self, event: Event) -> bool:
        if not event.entry or event.action not in ("tool", "aside", "remark"):
            return False
        return any(map(self.skips_tool, [event.entry.tool, *event.tool_aliases]))

    def skips_tool(self, tool: str | None) -> bool:
        return tool is not None and any(names_tool(glob, tool) for glob in self.skip_tools)


def names_tool(glob: str, tool: str) -> bool:
    """Letter case and underscores do not count. An MCP server's name stands for all its tools."""
    parts = tool.removeprefix("mcp__").split("__") if tool.startswith("mcp__") else []
    names = [tool, "".join(parts), f"mcp__{parts[0]}"] if parts else [tool]
    wanted, *spellings = (name.casefold().replace("_", "") for name in (glob, *names))
    return any(fnmatchcase(spelling, wanted) for spelling in spellings)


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
    excluded, skipped = values.get(_KEYS[0], []), values.get(_KEYS[1], DEFAULT_SKIP_TOOLS)
    return Switches(excluded, skipped)


def was_uninstalled(home: Home, event: Event) -> bool:
    """Open sessions keep their hooks after `uninstall`. A new one has them only if we are back."""
    if event.action == "start" and event.cause == "startup":
        home.uninstalled.unlink(missing_ok=True)
    return home.uninstalled.exists()


def as_list(value: Any) -> list[str]:
    """Read a list of names, which may be written as one string with commas."""
    if value is None or isinstance(value, str):
        value = (value or "").split(",")
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError("should be a list of strings")
    return [item.strip() for item in value if item.strip()]


def _spellings(glob: str) -> list[str]:
    glob = slashed(os.path.expanduser(glob)).rstrip("/") or "/"
    glob = glob.removesuffix("/**").removesuffix("/*") or "/"
    # Places are real paths, and the glob may lead through a symlink. A bare name matches anywhere.
    return [normal(glob), real(glob)] if is_absolute(glob) else [glob, f"*/{glob}"]
