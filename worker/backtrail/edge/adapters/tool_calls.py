"""Of each tool call, what a person would want to reread.

A record's text has two parts with `RESULT_MARK` between them: what was asked, and what came of it.
"""

from __future__ import annotations

import difflib
import re
from dataclasses import dataclass, field
from typing import Any, Callable

from backtrail.edge.adapters import codex, shell
from backtrail.edge.adapters.payload import clean, items, mapping, string, strings_in
from backtrail.edge.event import Entry, FileUse, Json
from backtrail.edge.place import Place
from backtrail.edge.privacy.commands import without_printed_secrets
from backtrail.edge.privacy.fields import without_labelled_secrets
from backtrail.edge.privacy.redact import redact
from backtrail.edge.privacy.spans import has_private, open_span
from backtrail.edge.privacy.values import REDACTED
from backtrail.edge.text import ends, head, headline

RESULT_MARK = "\n---\n"
IN_BACKGROUND = "(started in the background)"
INPUT_LIMIT = 2_000
RESULT_LIMIT = 4_000
WRITTEN_LINES = 40

_OWN_TOOL = re.compile(r"mcp__(?:plugin_backtrail_\w+|backtrail)__")
_OUTSIDE_TOOL = re.compile(r"mcp__|Web|ReadMcpResource")
_NEVER_KEPT = {"base64", "blob", "originalFile", "original_file", "updated_file"}


@dataclass
class Call:
    tool: str
    input: Json
    response: Any
    place: Place
    cwd: str
    files: list[FileUse] = field(default_factory=list)

    @property
    def result(self) -> Json:
        return mapping(self.response)

    def touch(self, given: Any, changed: bool = False) -> str:
        """Note a file that the call used, and give its name in the project."""
        if not (path := clean(given)[:1000]):
            return ""
        path = self.place.relative(path, self.cwd)
        self.files.append(FileUse(path, changed, self.place.fingerprint(path)))
        return path


Described = tuple[str, str]  # what was asked, what came of it


def describe_call(payload: Json, place: Place) -> Entry | None:
    """None for our own tools, whose results are memories already."""
    tool = clean(payload.get("tool_name"))[:200] or "tool"
    given, cwd = mapping(payload.get("tool_input")), clean(payload.get("cwd"))
    command = string(given.get("command")) if tool == "Bash" else ""
    if _OWN_TOOL.match(tool) or shell.is_only_backtrail(command):
        return None

    call = Call(tool, given, payload.get("tool_response"), place, cwd)
    asked, result = _DESCRIBERS.get(tool, _any_tool)(call)
    failed = payload.get("hook_event_name") == "PostToolUseFailure"
    failed = failed or (tool == "apply_patch" and codex.patch_failed(call.response))
    if failed:
        result = clean(payload.get("error") or call.response)
        call.files = [FileUse(use.path, False, use.fingerprint) for use in call.files]
    if shell.runs_backtrail(command):
        result = ""
    elif command or tool.startswith("mcp__"):
        result = without_printed_secrets(asked.removeprefix("$ "), result)
    parts = [ends(asked, INPUT_LIMIT).replace(RESULT_MARK, "\n--- \n"), ends(result, RESULT_LIMIT)]
    is_outside = _OUTSIDE_TOOL.match(tool) or shell.fetches(command)
    return Entry(
        kind="tool",
        title=headline(("Failed: " if failed else "") + asked),
        text=RESULT_MARK.join(filter(None, parts)),
        origin="outside" if is_outside else "agent",
        tool=tool,
        failed=failed,
        files=call.files,
    )


def fetched_ids(payload: Json) -> list[int]:
    """The records that a call of our own tools showed in full, by their headers."""
    command = string(mapping(payload.get("tool_input")).get("command"))
    if not _OWN_TOOL.match(string(payload.get("tool_name"))) and not shell.runs_backtrail(command):
        return []
    shown = "\n".join(strings_in(payload.get("tool_response")))
    return list(map(int, re.findall(r"(?m)^## m(\d{1,18}) ", shown)))[:1000]


def _bash(call: Call) -> Described:
    command = clean(call.input.get("command"))
    for path, changed in shell.files_named(command, call.cwd or call.place.worktree):
        call.touch(path, changed)
    if call.result.get("backgroundTaskId"):  # also of a command that ran out of time
        return f"$ {command}", IN_BACKGROUND
    if call.result.get("isImage"):
        return f"$ {command}", "(an image)"
    streams = [string(call.result.get(name)) for name in ("stdout", "stderr")]
    output = clean("\n".join(filter(None, streams)) or call.response)
    output = output or clean(call.result.get("returnCodeInterpretation"))
    return f"$ {command}", output + ("\n(interrupted)" if call.result.get("interrupted") else "")


def _read(call: Call) -> Described:
    path, file = call.touch(call.input.get("file_path")), mapping(call.result.get("file"))
    first, length, total = (file.get(key) for key in ("startLine", "numLines", "totalLines"))
    if isinstance(first, int) and isinstance(length, int) and length:
        of_total = f" of {total}" if isinstance(total, int) else ""
        return f"Read {path} (lines {first}-{first + length - 1}{of_total})", ""
    return f"Read {path}", ""


def _edit(call: Call) -> Described:
    path = call.touch(call.input.get("file_path"), changed=True)
    edits = map(mapping, items(call.input.get("edits")) or [call.input])
    sides = (_in_whole_lines(call.place.read(path) or "", edit) for edit in edits)
    return f"Edit {path}", _patch(call) or "\n".join(_diff(*pair) for pair in sides)


def _in_whole_lines(file: str, edit: Json) -> tuple[str, str]:
    """The old and new text, with the lines around it where the file shows them."""
    old, new = string(edit.get("old_string")), string(edit.get("new_string"))
    if not new or file.count(new) != 1 or has_private(file) or "PRIVATE KEY" in file:
        # The edit may be of a bare value, whose name only the file shows.
        is_secret = new and "\n" not in new and redact(file).count(new) < file.count(new)
        return ("", REDACTED) if is_secret else (old, new)
    above, _, below = file.partition(new)
    above, below = "\n".join(above.split("\n")[-3:]), "\n".join(below.split("\n")[:3])
    return above + old + below, above + new + below


def _apply_patch(call: Call) -> Described:
    patch = clean(call.input.get("command") or call.input.get("input"))
    paths = {given: call.touch(given, changed=True) for given in codex.patched_files(patch)[:50]}
    diff = re.sub(r"(?m)(?<=^@@ file ).+", lambda m: paths.get(m[0], m[0]), codex.as_diff(patch))
    return f"Edit {', '.join(paths.values())}", diff


def _write(call: Call) -> Described:
    path = call.touch(call.input.get("file_path"), changed=True)
    if patch := _patch(call):
        return f"Write {path}", patch
    lines = clean(call.input.get("content")).split("\n")
    more = f"\n[{len(lines) - WRITTEN_LINES:,} more lines]" if len(lines) > WRITTEN_LINES else ""
    return f"Write {path}", head("\n".join(lines[:WRITTEN_LINES]), INPUT_LIMIT) + more


def _notebook_edit(call: Call) -> Described:
    path = call.touch(call.input.get("notebook_path"), changed=True)
    diff = _diff(call.result.get("old_source"), call.input.get("new_source"))
    return f"Edit {path} (cell {clean(call.input.get('cell_id')) or 'new'})", diff


def _find(call: Call) -> Described:
    where = clean(call.input.get("path"))
    within = f" in {call.place.relative(where, call.cwd)}" if where else ""
    found = call.result.get("content") or _plain(call.result.get("filenames") or call.response)
    no_match = call.result.get("filenames") == [] and not call.result.get("content")
    asked = f"{call.tool} {clean(call.input.get('pattern'))}{within}"
    return asked, "No matches" if no_match else head(clean(found), INPUT_LIMIT // 2)


def _subagent(call: Call) -> Described:
    asked = f"Subagent: {clean(call.input.get('description'))}\n{clean(call.input.get('prompt'))}"
    answer = clean(_plain(call.result.get("content")))
    return asked, IN_BACKGROUND if call.result.get("isAsync") else answer


def _todo_list(call: Call) -> Described:
    todos = map(mapping, items(call.input.get("todos") or call.input.get("plan")))
    pairs = ((clean(t.get("status")), clean(t.get("content") or t.get("step"))) for t in todos)
    lines = [f"[{status}] {headline(subject, 300)}" for status, subject in pairs]
    return "Task list", "\n".join(lines)


def _task(call: Call) -> Described:
    number = call.input.get("taskId") or mapping(call.result.get("task")).get("id") or ""
    status = call.input.get("status") or ("pending" if call.tool == "TaskCreate" else "updated")
    asked = clean(f"Task {number} [{status}] {string(call.input.get('subject'))}")
    return asked.strip(), clean(call.input.get("description"))


def _any_tool(call: Call) -> Described:
    given = without_labelled_secrets(call.input, call.tool)
    return f"{call.tool} {clean(_plain(given))}".strip(), clean(_plain(call.response))


def _patch(call: Call) -> str:
    """The host's own diff."""
    original = string(call.result.get("originalFile"))
    file_lines = original.split("\n") if has_private(original) else []
    hunks = []
    for hunk in map(mapping, items(call.result.get("structuredPatch"))):
        lines, start = list(map(string, items(hunk.get("lines")))), hunk.get("oldStart")
        # A hunk may begin inside a private span, whose tag it does not show.
        span = open_span("\n".join(file_lines[: start - 1])) if isinstance(start, int) else ""
        if span or has_private("\n".join(lines)):
            # The tags pair up within each side, and not across the mixed lines.
            old, new = ("\n".join(x[1:] for x in lines if x[:1] != sign) for sign in "+-")
            hunks.append(_diff(span + old, span + new) or "(a private change)")
        else:
            old, new = (f"{hunk.get(f'{s}Start')},{hunk.get(f'{s}Lines')}" for s in ("old", "new"))
            hunks.append("\n".join([f"@@ -{old} +{new} @@", *lines]))
    return clean("\n".join(hunks))


def _diff(old: Any, new: Any) -> str:
    # The cap bounds difflib's quadratic worst case.
    before, after = (clean(side).splitlines()[:500] for side in (old, new))
    return "\n".join(list(difflib.unified_diff(before, after, lineterm=""))[2:])


def _plain(value: Any, depth: int = 0) -> str:
    """Any JSON as lines of text, without escapes or binary content."""
    if depth > 8 or value is None:
        return ""
    if isinstance(value, list):
        return "\n".join(filter(None, (_plain(item, depth + 1) for item in value)))
    if not isinstance(value, dict):
        return str(value)
    if value.get("type") in ("image", "audio", "document"):
        return f"({value['type']})"
    if value.get("type") == "text" and "text" in value:
        return string(value["text"])
    fields = without_labelled_secrets(value)
    pairs = ((key, _plain(item, depth + 1)) for key, item in fields.items())
    return "\n".join(f"{key}: {text}" for key, text in pairs if text and key not in _NEVER_KEPT)


_DESCRIBERS: dict[str, Callable[[Call], Described]] = {
    "Bash": _bash,
    "Read": _read,
    "Edit": _edit,
    "MultiEdit": _edit,
    "Write": _write,
    "apply_patch": _apply_patch,
    "update_plan": _todo_list,
    "NotebookEdit": _notebook_edit,
    "Grep": _find,
    "Glob": _find,
    "Agent": _subagent,
    "Task": _subagent,
    "TodoWrite": _todo_list,
    "TaskCreate": _task,
    "TaskUpdate": _task,
}
