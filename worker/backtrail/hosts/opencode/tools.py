"""opencode's tools, as calls. Most are Claude Code's or Codex's, with results of another shape."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from backtrail.base.json_values import Json, items, mapping, string
from backtrail.events.call import Call
from backtrail.hosts import shared_tools
from backtrail.hosts.calls import ToolUse
from backtrail.hosts.codex.tools import DESCRIBERS as CODEXS
from backtrail.hosts.host import Describer
from backtrail.privacy.cleaning import clean

DECLINED = re.compile(r"The user (?:rejected permission|dismissed this|has specified a rule)")

_TASK_RESULT = re.compile(r"(?s)<task_result>(.*)</task_result>")


def _as_claude_codes(result_of: Callable[[ToolUse], Json]) -> Describer:
    return lambda use: shared_tools.DESCRIBERS[use.tool](replace(use, response=result_of(use)))


def _lines_read(use: ToolUse) -> Json:
    shown = mapping(use.result.get("display"))
    first, last = shown.get("lineStart"), shown.get("lineEnd")
    length = last - first + 1 if isinstance(first, int) and isinstance(last, int) else None
    return {"file": {"startLine": first, "numLines": length, "totalLines": shown.get("totalLines")}}


def _hunks(use: ToolUse) -> Json:
    """The file shows whether a hunk begins inside a private span."""
    path = use.place.relative(clean(use.input.get("file_path")), use.cwd)
    return shared_tools.patched(string(use.result.get("diff")), use.place.read(path) or "")


def _report(use: ToolUse) -> Json:
    found = _TASK_RESULT.search(output := string(use.result.get("output")))
    return {"content": found[1] if found else output, "isAsync": use.result.get("background")}


def _answers(use: ToolUse) -> Json:
    asked = (string(mapping(one).get("question")) for one in items(use.input.get("questions")))
    return {"answers": dict(zip(asked, items(use.result.get("answers"))))}


def _apply_patch(use: ToolUse) -> Call:
    use.input = {"command": use.input.get("patchText")}
    return CODEXS["apply_patch"](use)


def _skill(use: ToolUse) -> Call:
    """Its result is the skill's whole text, which may be one of ours."""
    return Call("other", f"Skill {clean(use.input.get('name'))}")


DESCRIBERS: dict[str, Describer] = {
    **shared_tools.DESCRIBERS,
    "Read": _as_claude_codes(_lines_read),
    "Edit": _as_claude_codes(_hunks),
    "Agent": _as_claude_codes(_report),
    "AskUserQuestion": _as_claude_codes(_answers),
    "apply_patch": _apply_patch,
    "Skill": _skill,
}
