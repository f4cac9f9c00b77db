"""The plugin's commands for Windows, which may have no `sh`. They name Python itself."""

from __future__ import annotations

import re
from pathlib import Path

from backtrail.base.files import read_object, write_object
from backtrail.base.json_values import Json
from backtrail.base.system import pythons

PLUGIN_ROOT = "${CLAUDE_PLUGIN_ROOT}"
# Given a script that is gone, Python ends with status 2, which would discard the user's prompt.
_IF_THERE = "import os, sys; os.path.isfile(p := sys.argv[1]) and exec(open(p, 'rb').read())"


def hook(entry: Json) -> Json:
    """Rewrite an entry of hooks.json with `args`, so that the client starts no shell for it."""
    if not (named := re.search(r"BACKTRAIL_AGENT=([\w-]+);.* set -- ([\w ]+);", entry["command"])):
        return entry
    arguments = [named[1], *named[2].split()]
    return entry | _python("-c", _IF_THERE, f"{PLUGIN_ROOT}/hooks/launch.py", *arguments)


def rewrite_manifests(plugin: Path) -> None:
    hooks, servers = plugin / "hooks" / "hooks.json", plugin / ".mcp.json"
    manifest = read_object(hooks)
    for groups in manifest["hooks"].values():
        for group in groups:
            group["hooks"] = list(map(hook, group["hooks"]))
    write_object(hooks, manifest)

    manifest = read_object(servers)
    for server in manifest["mcpServers"].values():
        server |= _python(f"{PLUGIN_ROOT}/worker/backtrail/edge/run.py", "edge.launch", "mcp")
    write_object(servers, manifest)


def _python(*arguments: str) -> Json:
    return {"command": pythons.base(), "args": [*pythons.OPTIONS, "-S", *arguments]}
