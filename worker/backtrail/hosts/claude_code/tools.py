"""Claude Code's tools, as calls."""

from __future__ import annotations

import re
from dataclasses import replace

from backtrail.base.json_values import Json, items, mapping, string
from backtrail.base.text import head
from backtrail.events.call import Call, Task
from backtrail.hosts import talk
from backtrail.hosts.calls import (
    INPUT_LIMIT,
    ToolUse,
    as_text,
    diff_of,
    edit_call,
    option_meaning,
    task_list,
)
from backtrail.hosts.commands import command_call
from backtrail.hosts.host import Describer
from backtrail.privacy.cleaning import clean
from backtrail.privacy.redact import redact
from backtrail.privacy.spans import has_private, open_span
from backtrail.privacy.values import REDACTED

IN_BACKGROUND = "(started in the background)"
INTERRUPTED = "\n(interrupted)"
WRITTEN_LINES = 40

DECLINED = re.compile(
    r"The user doesn't want to (?:proceed|take)|Permission (?:to use|for this tool use) "
    r"|.{0,200}requires? approval"
)
STOPPED = re.compile(
    r"\A\[Tool call (?:interrupted|stopped|skipped|did not complete)|\AInterrupted by user"
    r"|\A(?:Exit code \d+\n)?\[Request interrupted by user|\AThe user .* was stopped while running"
)
EXIT_CODE = re.compile(r"Exit code (\d{1,3})\b")


def _bash(use: ToolUse) -> Call:
    result = use.result
    if use.error is not None:
        status = EXIT_CODE.match(string(use.error))
        return command_call(use, "", int(status[1]) if status else None, cwd_follows_cd=False)
    if result.get("backgroundTaskId"):  # also of a command that ran out of time
        call = command_call(use, IN_BACKGROUND, None, cwd_follows_cd=False)
        return replace(call, outcome="background")
    streams = [string(result.get(name)) for name in ("stdout", "stderr")]
    output = clean("\n".join(filter(None, streams)) or use.response)
    output = "(an image)" if result.get("isImage") else output
    call = command_call(use, output or clean(result.get("returnCodeInterpretation")), 0, True)
    if result.get("interrupted"):
        return replace(
            call, output=call.output + INTERRUPTED, outcome="interrupted", exit_code=None
        )
    return call


def _read(use: ToolUse) -> Call:
    path, file = use.touch(use.input.get("file_path")), mapping(use.result.get("file"))
    first, length, total = (file.get(key) for key in ("startLine", "numLines", "totalLines"))
    if isinstance(first, int) and isinstance(length, int) and length:
        of_total = f" of {total}" if isinstance(total, int) else ""
        return Call("read", f"Read {path} (lines {first}-{first + length - 1}{of_total})")
    return Call("read", f"Read {path}")


def _edit(use: ToolUse) -> Call:
    path = use.touch(use.input.get("file_path"), changed=True)
    edits = map(mapping, items(use.input.get("edits")) or [use.input])
    sides = (_in_whole_lines(use.place.read(path) or "", edit) for edit in edits)
    diff = _patch(use) or "\n".join(diff_of(*pair) for pair in sides)
    return edit_call(f"Edit {path}", path, diff)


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


def _write(use: ToolUse) -> Call:
    path = use.touch(use.input.get("file_path"), changed=True)
    if patch := _patch(use):
        return edit_call(f"Write {path}", path, patch)
    lines = clean(use.input.get("content")).split("\n")
    more = f"\n[{len(lines) - WRITTEN_LINES:,} more lines]" if len(lines) > WRITTEN_LINES else ""
    start = head("\n".join(lines[:WRITTEN_LINES]), INPUT_LIMIT)
    return edit_call(f"Write {path}", path, start + more, is_new_file=True)


def _notebook_edit(use: ToolUse) -> Call:
    """It has no `Diff`, since a cell's lines are not the file's."""
    path = use.touch(use.input.get("notebook_path"), changed=True)
    diff = diff_of(use.result.get("old_source"), use.input.get("new_source"))
    return Call("edit", f"Edit {path} (cell {clean(use.input.get('cell_id')) or 'new'})", diff)


def _find(use: ToolUse) -> Call:
    where = clean(use.input.get("path"))
    within = f" in {use.place.relative(where, use.cwd)}" if where else ""
    request = f"{use.tool} {clean(use.input.get('pattern'))}{within}"
    if use.result.get("filenames") == [] and not use.result.get("content"):
        return Call("search", request, "No matches")
    found = use.result.get("content") or as_text(use.result.get("filenames") or use.response)
    return Call("search", request, head(clean(found), INPUT_LIMIT // 2))


def _subagent(use: ToolUse) -> Call:
    request = f"Subagent: {clean(use.input.get('description'))}\n{clean(use.input.get('prompt'))}"
    if use.result.get("isAsync"):
        return Call("delegate", request, IN_BACKGROUND, "background")
    return Call("delegate", request, clean(as_text(use.result.get("content"))))


def _plan(use: ToolUse) -> Call:
    """The result has the plan as the user left it."""
    return Call("plan", clean(use.result.get("plan") or use.input.get("plan")).strip())


def _ask(use: ToolUse) -> Call:
    questions = list(map(mapping, items(use.input.get("questions"))))
    asked = "\n".join(clean(question.get("question")) for question in questions)
    decisions = [_decision(question, use.result) for question in questions]
    if typed := clean(use.result.get("response")):
        decisions.append(talk.decision(typed, asked))
    if use.result.get("afkTimeoutMs"):  # the client chose, as nobody was there
        decisions = []
    return Call("ask", f"Ask: {asked}", "\n\n".join(filter(None, decisions)))


def _decision(question: Json, result: Json) -> str:
    asked = string(question.get("question"))
    notes = mapping(mapping(result.get("annotations")).get(asked))
    choice = as_text(mapping(result.get("answers")).get(asked))
    if notes.get("unanswered") or choice == "[No preference]":
        choice = ""
    said = clean("\n".join(filter(None, [choice, string(notes.get("notes"))])))
    return said and talk.decision(said, clean(asked), option_meaning(question, choice))


def _todo_list(use: ToolUse) -> Call:
    todos = map(mapping, items(use.input.get("todos")))
    return task_list((todo.get("status"), todo.get("content")) for todo in todos)


def _task(use: ToolUse) -> Call:
    number = use.input.get("taskId") or mapping(use.result.get("task")).get("id") or ""
    status = use.input.get("status") or ("pending" if use.tool == "TaskCreate" else "updated")
    task = Task(clean(str(status)), clean(use.input.get("subject")), clean(str(number)))
    request = f"Task {task.id} [{task.status}] {task.subject}".strip()
    return Call("tasks", request, clean(use.input.get("description")), tasks=[task])


def _patch(use: ToolUse) -> str:
    """The host's own diff."""
    original = string(use.result.get("originalFile"))
    file_lines = original.split("\n") if has_private(original) else []
    hunks = []
    for hunk in map(mapping, items(use.result.get("structuredPatch"))):
        lines, start = list(map(string, items(hunk.get("lines")))), hunk.get("oldStart")
        # A hunk may begin inside a private span, whose tag it does not show.
        span = open_span("\n".join(file_lines[: start - 1])) if isinstance(start, int) else ""
        if span or has_private("\n".join(lines)):
            # The tags pair up within each side, and not across the mixed lines.
            old, new = ("\n".join(x[1:] for x in lines if x[:1] != sign) for sign in "+-")
            hunks.append(diff_of(span + old, span + new) or "(a private change)")
        else:
            old, new = (f"{hunk.get(f'{s}Start')},{hunk.get(f'{s}Lines')}" for s in ("old", "new"))
            hunks.append("\n".join([f"@@ -{old} +{new} @@", *lines]))
    return clean("\n".join(hunks))


DESCRIBERS: dict[str, Describer] = {
    "Bash": _bash,
    "PowerShell": _bash,
    "Read": _read,
    "Edit": _edit,
    "MultiEdit": _edit,
    "Write": _write,
    "NotebookEdit": _notebook_edit,
    "Grep": _find,
    "Glob": _find,
    "Agent": _subagent,
    "Task": _subagent,
    "ExitPlanMode": _plan,
    "AskUserQuestion": _ask,
    "TodoWrite": _todo_list,
    "TaskCreate": _task,
    "TaskUpdate": _task,
}
