"""Makes a `Call` of a tool's use, keeping what a person would want to reread.

A describer does that for one tool. Those at the end of this file fit most clients, and a client's
own are built from the functions before them.
"""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from backtrail.base import shell
from backtrail.base.files import last_bytes
from backtrail.base.json_values import Json, items, mapping, string
from backtrail.base.place import Place
from backtrail.base.system.paths import normal
from backtrail.base.text import ends, head, headline
from backtrail.events.call import Call, Diff, Task
from backtrail.events.event import FileUse
from backtrail.hosts import talk
from backtrail.hosts.moments import ToolUse
from backtrail.privacy.cleaning import clean
from backtrail.privacy.fields import without_labelled_secrets
from backtrail.privacy.redact import redact, storable
from backtrail.privacy.spans import has_private, open_span
from backtrail.privacy.values import REDACTED

SHELLS = ("Bash", "PowerShell")
IN_BACKGROUND = "(started in the background)"

# These limits are in characters.
INPUT_LIMIT = 2_000
RESULT_LIMIT = 4_000
OUTPUT_END = 8_000
LARGEST_OUTPUT = 4 << 20

WRITTEN_LINES = 40
MOST_FILES_OF_A_COMMAND = 8
MOST_FILES_OF_A_PATCH = 50

_NEVER_KEPT = {"base64", "blob", "originalFile", "original_file", "updated_file"}
_HERE_DOCUMENT = re.compile(r"""(?m)^(?=.*\n)(.*<<-? ?["']?(\w+).*)\n((?s:.*?))(?:\n\t*\2$|\Z)""")
_HUNK_HEADER = re.compile(r"(?m)^@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@.*\n")
_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (?:(?:Update|Add|Delete) File|Move to): (.+)")


@dataclass
class FileTracker:
    """Resolves the paths that one call names, and collects the files that it used."""

    place: Place
    cwd: str
    used: list[FileUse] = field(default_factory=list)
    diffs: list[Diff] = field(default_factory=list)  # They are not cut; only triggers see them.

    def in_project(self, path: str) -> str:
        return self.place.relative(path, self.cwd)

    def folder_in_project(self, folder: str) -> str:
        return self.place.relative_folder(folder, self.cwd)

    def touch(self, given: Any, changed: bool = False) -> str:
        """Note that the call used the file, and return its path in the project."""
        if not (path := clean(given)[:1000]):
            return ""
        path = self.in_project(path)
        self.used.append(FileUse(path, changed, self.place.fingerprint(path)))
        return path

    def text_of(self, given: Any) -> str:
        """Return the file as it is now, or "" if it cannot be read or the call is an old one."""
        folder, name = os.path.split(normal(self.cwd or self.place.worktree, string(given)))
        return replace(self.place, worktree=folder).read(name) or ""  # It may lie in any project.


Describer = Callable[[ToolUse, FileTracker], Call]


class Hunk(NamedTuple):
    old_start: Any
    old_length: Any
    new_start: Any
    new_length: Any
    lines: list[str]  # Each begins with "-", "+" or a space.


def command_of(use: ToolUse) -> str:
    return string(use.input.get("command")) if use.tool in SHELLS else ""


def as_for_sh(use: ToolUse, command: str) -> str:
    """Return the command as `base.shell` can parse it. A backslash is no escape in PowerShell."""
    return command.replace("\\", "/") if use.tool == "PowerShell" else command


def command_call(
    use: ToolUse, files: FileTracker, output: str, exit_code: int | None, has_moved: bool = False
) -> Call:
    """Set `has_moved` if the client reports the folder as it is after the command's own `cd`."""
    command = clean(command_of(use))
    script = as_for_sh(use, command)
    folder = shell.folder_of(script, files.cwd or files.place.worktree, has_moved)
    for name, is_written in _files_named(script, folder):
        files.touch(normal(folder, name), is_written)
    files.diffs += [Diff(path, text, True) for path, text in written_by(script, folder, files)]
    return Call("run", command, output, folder=files.folder_in_project(folder), exit_code=exit_code)


def _files_named(command: str, folder: str) -> list[tuple[str, bool]]:
    """Return each existing file that the command names, and whether it writes to it."""
    found: dict[str, bool] = {}
    for step in shell.steps(command):
        # A program counts only if it looks like a script, such as ./build.sh.
        words = (word for word in step.words if "." in step.program or word != step.words[0])
        written = _targets(step)
        for word in (*words, *step.writes):
            name = word.rpartition("=")[2].partition("::")[0]
            if os.path.isfile(os.path.join(folder, name)):
                found[name] = found.get(name) or word in written
    return list(found.items())[:MOST_FILES_OF_A_COMMAND]


def _targets(step: shell.Step) -> tuple[str, ...]:
    """Return the words that may name a file which the step writes to."""
    has_flag = any(re.match(r"-\w*i|--in-place", word) for word in step.words)
    if step.program == "tee" or (step.program in ("sed", "perl") and has_flag):
        return (*step.arguments[1:], *step.writes)
    return (*step.arguments[-1:], *step.writes) if step.program in ("cp", "mv") else step.writes


def written_by(script: str, folder: str, files: FileTracker) -> Iterator[tuple[str, str]]:
    """Yield each file that gets the text of an `echo` or a here-document, with that text."""
    echoes = (step for step in shell.steps(script) if step.program in ("echo", "printf"))
    found = [(step, " ".join(step.arguments[1:]).replace("\\n", "\n")) for step in echoes]
    for line, _, text in _HERE_DOCUMENT.findall(script) if "<<" in script else ():
        found += [(step, text) for step in shell.steps(line) if step.program in ("cat", "tee")]
    for step, text in found:
        for name in (name for name in _targets(step) if not name.startswith("-")):
            yield files.in_project(normal(folder, name)), text


def with_end_of_output(start: str, path: str) -> str:
    """Add the end to the start of a long output, from the file in which the client saved it."""
    if not (data := last_bytes(path, LARGEST_OUTPUT)):
        return start
    whole = storable(data.decode(errors="replace"))
    # What begins in the part that is left out could not be hidden in the rest.
    is_safe = len(data) < LARGEST_OUTPUT and not has_private(whole) and "PRIVATE KEY" not in whole
    end = whole[-OUTPUT_END:].partition("\n")[2] if is_safe else ""
    start = start.rpartition("\n")[0] or start
    return f"{start}\n[cut]\n{end}"


def in_background(call: Call) -> Call:
    return replace(call, output=IN_BACKGROUND, outcome="background")


def read_call(
    files: FileTracker, given: Any, first: Any = None, last: Any = None, total: Any = None
) -> Call:
    """`first`, `last` and `total` are line numbers, if the client tells them."""
    path = files.touch(given)
    if not (isinstance(first, int) and isinstance(last, int) and first <= last):
        return Call("read", f"Read {path}")
    of_total = f" of {total}" if isinstance(total, int) else ""
    return Call("read", f"Read {path} (lines {first}-{last}{of_total})")


def edit_call(
    files: FileTracker, given: Any, replacements: Iterable[tuple[Any, Any]], diff: str = ""
) -> Call:
    """Without the client's own `diff`, one is made from each old text and its replacement."""
    path = files.touch(given, changed=True)
    if not diff:
        file = files.text_of(given)
        sides = (_in_context(file, string(old), string(new)) for old, new in replacements)
        diff = "\n".join(diff_between(*pair) for pair in sides)
    files.diffs.append(Diff(path, diff))
    return _file_change("Edit", path, diff)


def _in_context(file: str, old: str, new: str) -> tuple[str, str]:
    """Return the old and the new text, with the lines around them if the file shows those."""
    if not new or file.count(new) != 1 or has_private(file) or "PRIVATE KEY" in file:
        # The edit may be of a bare value, whose name only the file shows.
        is_secret = new and "\n" not in new and redact(file).count(new) < file.count(new)
        return ("", REDACTED) if is_secret else (old, new)
    above, _, below = file.partition(new)
    above = "\n".join(above.split("\n")[-3:])
    below = "\n".join(below.split("\n")[:3])
    return above + old + below, above + new + below


def write_call(files: FileTracker, given: Any, content: Any, diff: str = "") -> Call:
    """Without a `diff` the file counts as new, and its first lines are kept."""
    path = files.touch(given, changed=True)
    text = diff or clean(content)
    files.diffs.append(Diff(path, text, is_new_file=not diff))
    if diff:
        return _file_change("Write", path, diff)
    lines = text.split("\n")
    start = head("\n".join(lines[:WRITTEN_LINES]), INPUT_LIMIT)
    if len(lines) > WRITTEN_LINES:
        start += f"\n[{len(lines) - WRITTEN_LINES:,} more lines]"
    return _file_change("Write", path, start, is_new_file=True)


def _file_change(verb: str, path: str, diff: str, is_new_file: bool = False) -> Call:
    diff = ends(diff, RESULT_LIMIT)
    return Call("edit", f"{verb} {path}", diff, diffs=[Diff(path, diff, is_new_file)])


def patch_call(files: FileTracker, patch: Any) -> Call:
    """Describe a patch in the format of `apply_patch`, which may change several files."""
    changes = changes_in(clean(patch))[:MOST_FILES_OF_A_PATCH]
    files.diffs += [Diff(files.touch(name, changed=True), text) for name, text in changes]
    room = max(RESULT_LIMIT // (len(changes) or 1) - 100, 300)
    diffs = [Diff(diff.path, ends(diff.text, room)) for diff in files.diffs]
    output = "\n".join(f"@@ file {diff.path}\n{diff.text}".rstrip("\n") for diff in diffs)
    return Call("edit", f"Edit {', '.join(diff.path for diff in diffs)}", output, diffs=diffs)


def changes_in(patch: str) -> list[tuple[str, str]]:
    """Return each file that the patch names, with its diff."""
    parts = _PATCHED_FILE.split(patch)[1:]
    diffs = (re.sub(r"(?m)^\*\*\* .*\n?", "", hunks).strip("\n") for hunks in parts[1::2])
    return list(zip(map(str.strip, parts[::2]), diffs))


def hunks_in(unified_diff: Any) -> list[Hunk]:
    parts, hunks = _HUNK_HEADER.split(string(unified_diff))[1:], []
    for start in range(0, len(parts), 5):
        *numbers, body = parts[start : start + 5]
        old_start, old_length, new_start, new_length = (int(number or 1) for number in numbers)
        lines = body.rstrip("\n").split("\n")
        hunks.append(Hunk(old_start, old_length, new_start, new_length, lines))
    return hunks


def diff_of(hunks: Iterable[Hunk], file: str = "") -> str:
    """Return the client's diff without private text. `file` shows where such text lies."""
    file_lines = file.split("\n") if has_private(file) else []
    texts = []
    for hunk in hunks:
        # A hunk may begin inside a private span, whose tag it does not show.
        above = file_lines[: hunk.old_start - 1] if isinstance(hunk.old_start, int) else []
        span = open_span("\n".join(above))
        if span or has_private("\n".join(hunk.lines)):
            # The tags pair up within each side, and not across the mixed lines.
            old = "\n".join(line[1:] for line in hunk.lines if not line.startswith("+"))
            new = "\n".join(line[1:] for line in hunk.lines if not line.startswith("-"))
            texts.append(diff_between(span + old, span + new) or "(a private change)")
        else:
            header = "@@ -{},{} +{},{} @@".format(*hunk)
            texts.append("\n".join([header, *hunk.lines]))
    return clean("\n".join(texts))


def diff_between(old: Any, new: Any) -> str:
    # The cap bounds difflib's quadratic worst case.
    before, after = (clean(side).splitlines()[:500] for side in (old, new))
    return "\n".join(list(difflib.unified_diff(before, after, lineterm=""))[2:])


def search_call(use: ToolUse, files: FileTracker, folder: Any, found: Any) -> Call:
    request = f"{use.tool} {clean(use.input.get('pattern'))}"
    if folder := clean(folder):
        request += f" in {files.place.relative(folder, files.cwd)}"
    return Call("search", request, head(clean(found), INPUT_LIMIT // 2))


def subagent_call(description: Any, prompt: Any, report: Any) -> Call:
    request = f"Subagent: {clean(description)}\n{clean(prompt)}"
    return Call("delegate", request, clean(as_text(report)))


def tasks_call(statuses_and_subjects: Iterable[tuple[Any, Any]]) -> Call:
    tasks = [
        Task(clean(status), headline(clean(subject), 300))
        for status, subject in statuses_and_subjects
    ]
    lines = (f"[{task.status}] {task.subject}" for task in tasks)
    return Call("tasks", "Task list", "\n".join(lines), tasks=tasks)


def questions_of(use: ToolUse) -> list[Json]:
    return list(map(mapping, items(use.input.get("questions"))))


def ask_call(use: ToolUse, answers: Iterable[Any], options: Iterable[Any] | None = None) -> Call:
    """The answers are in the order of the questions.

    If they hold more than the label of the option that was chosen, `options` has those labels.
    """
    questions, said = questions_of(use), list(map(as_text, answers))
    decisions = []
    for question, answer, label in zip(questions, said, options or said):
        offered = map(mapping, items(question.get("options")))
        meanings = (clean(one.get("description")) for one in offered if one.get("label") == label)
        if answer := clean(answer):
            asked = clean(question.get("question"))
            decisions.append(talk.decision(answer, asked, " ".join(meanings)))
    asked = "\n".join(clean(question.get("question")) for question in questions)
    return Call("ask", f"Ask: {asked}", "\n\n".join(decisions))


def as_text(value: Any, depth: int = 0) -> str:
    """Return any JSON value as lines of text, without escapes or binary content."""
    if depth > 8 or value is None:
        return ""
    if isinstance(value, list):
        return "\n".join(filter(None, (as_text(item, depth + 1) for item in value)))
    if not isinstance(value, dict):
        return str(value)
    if value.get("type") in ("image", "audio", "document"):
        return f"({value['type']})"
    if value.get("type") == "text" and "text" in value:
        return string(value["text"])
    fields = without_labelled_secrets(value)
    pairs = ((key, as_text(item, depth + 1)) for key, item in fields.items())
    return "\n".join(f"{key}: {text}" for key, text in pairs if text and key not in _NEVER_KEPT)


def describe_other(use: ToolUse, files: FileTracker) -> Call:
    """A tool that has no describer is kept as plain text."""
    given = clean(as_text(without_labelled_secrets(use.input, use.tool)))
    return Call("other", f"{use.tool} {given}".strip(), clean(as_text(use.output)))


def describe_command(use: ToolUse, files: FileTracker) -> Call:
    return command_call(use, files, clean(use.output), use.exit_code)


def describe_read(use: ToolUse, files: FileTracker) -> Call:
    return read_call(files, use.input.get("file_path"))


def describe_edit(use: ToolUse, files: FileTracker, diff: str = "") -> Call:
    edits = map(mapping, items(use.input.get("edits")) or [use.input])
    replacements = [(edit.get("old_string"), edit.get("new_string")) for edit in edits]
    return edit_call(files, use.input.get("file_path"), replacements, diff)


def describe_write(use: ToolUse, files: FileTracker, diff: str = "") -> Call:
    return write_call(files, use.input.get("file_path"), use.input.get("content"), diff)


def describe_patch(use: ToolUse, files: FileTracker) -> Call:
    return patch_call(files, use.input.get("command") or use.input.get("input"))


def describe_notebook_edit(use: ToolUse, files: FileTracker) -> Call:
    """The call has no `Diff`, since a cell's lines are not the file's."""
    path = files.touch(use.input.get("notebook_path"), changed=True)
    diff = diff_between(use.result.get("old_source"), use.input.get("new_source"))
    files.diffs.append(Diff(path, diff))
    return Call("edit", f"Edit {path} (cell {clean(use.input.get('cell_id')) or 'new'})", diff)


def describe_search(use: ToolUse, files: FileTracker) -> Call:
    return search_call(use, files, use.input.get("path"), as_text(use.output))


def describe_subagent(use: ToolUse, files: FileTracker) -> Call:
    report = use.result.get("content") if use.result else use.output
    return subagent_call(use.input.get("description"), use.input.get("prompt"), report)


def describe_plan(use: ToolUse, files: FileTracker) -> Call:
    """The result has the plan as the user left it."""
    return Call("plan", clean(use.result.get("plan") or use.input.get("plan")).strip())


def describe_todos(use: ToolUse, files: FileTracker) -> Call:
    todos = map(mapping, items(use.input.get("todos")))
    return tasks_call((todo.get("status"), todo.get("content")) for todo in todos)


COMMON_DESCRIBERS: dict[str, Describer] = {
    "Bash": describe_command,
    "Read": describe_read,
    "Edit": describe_edit,
    "Write": describe_write,
    "NotebookEdit": describe_notebook_edit,
    "Grep": describe_search,
    "Glob": describe_search,
    "Agent": describe_subagent,
    "Task": describe_subagent,
    "ExitPlanMode": describe_plan,
    "TodoWrite": describe_todos,
}
