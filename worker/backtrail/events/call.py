"""A tool call, in terms that hold for every client."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from backtrail.base.json_values import Json

Action = Literal["run", "read", "edit", "search", "delegate", "tasks", "plan", "ask", "other"]
Outcome = Literal["ok", "failed", "declined", "interrupted", "background"]

RESULT_MARK = "\n---\n"
PROMPT_SIGN = "$ "


@dataclass(frozen=True)
class Diff:
    path: str
    text: str  # unified, or else the first lines of a new file
    is_new_file: bool = False


@dataclass(frozen=True)
class Task:
    status: str
    subject: str  # empty if it stays as it was
    id: str | None = None  # tasks without one are a whole list, which replaces the last


@dataclass(frozen=True)
class Call:
    """Each diff's text and each task's subject also stand in `request` or `output`."""

    action: Action
    request: str  # the command, or else what was asked for, as in "Edit cart.py"
    output: str = ""
    outcome: Outcome = "ok"
    folder: str = ""  # in which a command did its work, from the project's root
    exit_code: int | None = None
    diffs: list[Diff] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)

    @property
    def command(self) -> str:
        return self.request if self.action == "run" else ""

    @property
    def heading(self) -> str:
        return PROMPT_SIGN + self.request if self.action == "run" else self.request

    @property
    def text(self) -> str:
        return self.heading + RESULT_MARK + self.output if self.output else self.heading

    def map_text(self, change: Callable[[str], str]) -> Call:
        output = change(self.output)
        diffs = [
            Diff(change(d.path), output if d.text == self.output else change(d.text), d.is_new_file)
            for d in self.diffs
        ]
        tasks = [
            Task(change(t.status), change(t.subject), t.id and change(t.id)) for t in self.tasks
        ]
        request, folder = change(self.request), self.folder and change(self.folder)
        return replace(
            self, request=request, output=output, folder=folder, diffs=diffs, tasks=tasks
        )

    def pack(self) -> Json:
        """Return the fields to store beside `text`. They point into it, and do not repeat it."""
        text = self.text
        diffs = [
            [d.path, at, len(d.text), d.is_new_file]
            for d in self.diffs
            if (at := text.rfind(d.text)) >= 0
        ]
        tasks = [
            [t.status, at, len(t.subject), t.id]
            for t in self.tasks
            if (at := text.find(t.subject)) >= 0
        ]
        packed: Json = {"action": self.action, "heading": len(self.heading), "diffs": diffs}
        packed |= {"tasks": tasks, "folder": self.folder, "exit_code": self.exit_code}
        if self.outcome != "ok":
            packed["outcome"] = self.outcome
        return {name: value for name, value in packed.items() if value not in ("", None, [])}

    @staticmethod
    def unpack(packed: Json, text: str) -> Call:
        heading, output = text[: packed["heading"]], text[packed["heading"] + len(RESULT_MARK) :]
        return Call(
            packed["action"],
            heading.removeprefix(PROMPT_SIGN) if packed["action"] == "run" else heading,
            output,
            packed.get("outcome", "ok"),
            packed.get("folder", ""),
            packed.get("exit_code"),
            [
                Diff(path, text[at : at + n], is_new)
                for path, at, n, is_new in packed.get("diffs", ())
            ],
            [
                Task(status, text[at : at + n], key)
                for status, at, n, key in packed.get("tasks", ())
            ],
        )
