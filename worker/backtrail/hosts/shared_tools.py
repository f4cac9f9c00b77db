"""For a client whose tools are much like Claude Code's: their results in the form of those."""

from __future__ import annotations

import re
from dataclasses import replace

from backtrail.base.json_values import Json
from backtrail.events.call import Call
from backtrail.hosts.calls import ToolUse
from backtrail.hosts.claude_code import tools
from backtrail.hosts.commands import command_call
from backtrail.hosts.host import Describer
from backtrail.privacy.cleaning import clean

STILL_RUNNING = tools.IN_BACKGROUND

_HUNK = re.compile(r"(?m)^@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@.*\n")


def ended_run(output: str, exit_code: int) -> Json:
    """The fields of a payload."""
    name = "PostToolUseFailure" if exit_code else "PostToolUse"
    return {"hook_event_name": name, "tool_response": output, "exit_code": exit_code}


def patched(diff: str, original: str = "") -> Json:
    """An edit's result, from its unified diff. The file's former text shows what is private."""
    parts, hunks = _HUNK.split(diff)[1:], []
    for start in range(0, len(parts), 5):
        *numbers, lines = parts[start : start + 5]
        sizes = (int(number or 1) for number in numbers)
        hunk: Json = dict(zip(("oldStart", "oldLines", "newStart", "newLines"), sizes))
        hunks.append(hunk | {"lines": lines.rstrip("\n").split("\n")})
    return {"structuredPatch": hunks, "originalFile": original}


def run(use: ToolUse) -> Call:
    """A command whose response is its output, or `STILL_RUNNING`."""
    call = command_call(use, clean(use.response), use.exit_code, cwd_follows_cd=False)
    return replace(call, outcome="background") if use.response == STILL_RUNNING else call


DESCRIBERS: dict[str, Describer] = {**tools.DESCRIBERS, "Bash": run}
