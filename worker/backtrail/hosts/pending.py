"""Makes a `Call` of a shell command or an edit that is yet to run, from the tool's input alone.

Triggers must see all of it, so it is neither redacted nor cut. It is never stored or quoted.
"""

from __future__ import annotations

from backtrail.base import shell
from backtrail.base.json_values import Json, items, mapping, parsed, string
from backtrail.events.call import Call, Diff
from backtrail.hosts import calls
from backtrail.hosts.calls import FileTracker
from backtrail.hosts.moments import ToolUse


def call_of(use: ToolUse, files: FileTracker) -> Call:
    given = use.input
    if command := calls.command_of(use):
        script = calls.as_for_sh(use, command)
        folder = shell.folder_of(script, files.cwd or files.place.worktree)
        written = calls.written_by(script, folder, files)
        diffs = [_diff(path, files.place.read(path) or "", text) for path, text in written]
        return Call("run", command, folder=files.folder_in_project(folder), diffs=diffs)
    if use.tool == "apply_patch":
        changes = calls.changes_in(string(given.get("command") or given.get("input")))
        return Call(
            "edit", "", diffs=[Diff(files.in_project(name), text) for name, text in changes]
        )
    if use.tool not in ("Edit", "MultiEdit", "Write", "NotebookEdit"):
        return Call("other", "")
    named = string(given.get("file_path") or given.get("notebook_path"))
    path, file = files.in_project(named), files.text_of(named)
    if use.tool == "Write":
        sides = [(file, string(given.get("content")))]
    elif use.tool == "NotebookEdit":
        sides = [_cell_before_and_after(file, given)]
    else:
        edits = map(mapping, items(given.get("edits")) or [given])
        sides = [_lines_before_and_after(file, edit) for edit in edits]
    return Call("edit", "", diffs=[_diff(path, old, new) for old, new in sides])


def _lines_before_and_after(file: str, edit: Json) -> tuple[str, str]:
    """An edit may replace part of a line, and a trigger's pattern is for the whole line."""
    old, new = string(edit.get("old_string")), string(edit.get("new_string"))
    if not old or old not in file:
        return old, new
    above, _, below = file.partition(old)
    start, end = above.rpartition("\n")[2], below.partition("\n")[0]
    return start + old + end, start + new + end


def _cell_before_and_after(notebook: str, given: Json) -> tuple[str, str]:
    cells = map(mapping, items(mapping(parsed(notebook)).get("cells")))
    source = next((one.get("source") for one in cells if one.get("id") == given.get("cell_id")), "")
    old = string(source) or "".join(map(string, items(source)))
    return old, string(given.get("new_source"))


def _diff(path: str, old: str, new: str) -> Diff:
    """A line that stands on both sides does not count as added, so none need be paired up."""
    lines = [f"-{line}" for line in old.splitlines()] + [f"+{line}" for line in new.splitlines()]
    return Diff(path, "\n".join(lines))
