"""Of each tool call, what a person would want to reread. These parts serve every client."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from backtrail.base.files import last_bytes
from backtrail.base.json_values import Json, items, mapping, string
from backtrail.base.place import Place
from backtrail.base.text import ends, headline
from backtrail.events.call import Call, Diff, Task
from backtrail.events.event import FileUse
from backtrail.privacy.cleaning import clean
from backtrail.privacy.fields import without_labelled_secrets
from backtrail.privacy.redact import storable
from backtrail.privacy.spans import has_private

SHELLS = ("Bash", "PowerShell")
INPUT_LIMIT = 2_000
RESULT_LIMIT = 4_000
LARGEST_OUTPUT = 4 << 20
OUTPUT_END = 8_000

_NEVER_KEPT = {"base64", "blob", "originalFile", "original_file", "updated_file"}


@dataclass
class ToolUse:
    """A call as its client reports it, not yet redacted."""

    tool: str
    input: Json
    response: Any
    error: Any  # None unless it failed
    exit_code: int | None  # if the client says it apart from the text
    place: Place
    cwd: str
    files: list[FileUse] = field(default_factory=list)

    @property
    def result(self) -> Json:
        return mapping(self.response)

    @property
    def command(self) -> str:
        return string(self.input.get("command")) if self.tool in SHELLS else ""

    def as_for_sh(self, command: str) -> str:
        """For `base.shell`. In PowerShell a backslash parts folders, and escapes nothing."""
        return command.replace("\\", "/") if self.tool == "PowerShell" else command

    def touch(self, given: Any, changed: bool = False) -> str:
        """Note a file that the call used, and give its name in the project."""
        if not (path := clean(given)[:1000]):
            return ""
        path = self.place.relative(path, self.cwd)
        self.files.append(FileUse(path, changed, self.place.fingerprint(path)))
        return path


def any_tool(use: ToolUse) -> Call:
    given = clean(as_text(without_labelled_secrets(use.input, use.tool)))
    return Call("other", f"{use.tool} {given}".strip(), clean(as_text(use.response)))


def edit_call(request: str, path: str, diff: str, is_new_file: bool = False) -> Call:
    diff = ends(diff, RESULT_LIMIT)
    return Call("edit", request, diff, diffs=[Diff(path, diff, is_new_file)])


def task_list(steps: Iterable[tuple[Any, Any]]) -> Call:
    """From each one's status and subject."""
    tasks = [Task(clean(status), headline(clean(subject), 300)) for status, subject in steps]
    lines = (f"[{task.status}] {task.subject}" for task in tasks)
    return Call("tasks", "Task list", "\n".join(lines), tasks=tasks)


def option_meaning(question: Json, choice: str) -> str:
    options = map(mapping, items(question.get("options")))
    return " ".join(clean(o.get("description")) for o in options if o.get("label") == choice)


def with_end_of_output(start: str, path: str) -> str:
    """Of a long output, whose whole the client has put in that file."""
    if not (data := last_bytes(path, LARGEST_OUTPUT)):
        return start
    whole = storable(data.decode(errors="replace"))
    # What begins in the part that is left out could not be hidden in the rest.
    is_safe = len(data) < LARGEST_OUTPUT and not has_private(whole) and "PRIVATE KEY" not in whole
    end = whole[-OUTPUT_END:].partition("\n")[2] if is_safe else ""
    start = start.rpartition("\n")[0] or start
    return f"{start}\n[cut]\n{end}"


def diff_of(old: Any, new: Any) -> str:
    # The cap bounds difflib's quadratic worst case.
    before, after = (clean(side).splitlines()[:500] for side in (old, new))
    return "\n".join(list(difflib.unified_diff(before, after, lineterm=""))[2:])


def as_text(value: Any, depth: int = 0) -> str:
    """Any JSON as lines of text, without escapes or binary content."""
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
