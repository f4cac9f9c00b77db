"""Reads the call back out of a record that has only its text, as all of 0.1.0's have.

Nothing else takes a record's text apart.
"""

from __future__ import annotations

import re

from backtrail.base import shell
from backtrail.events.call import PROMPT_SIGN, RESULT_MARK, Action, Call, Diff, Outcome, Task
from backtrail.hosts.claude_code import tools as claude_code
from backtrail.hosts.codex.tools import FILE_HEADER

_ACTIONS: dict[str | None, Action] = {
    "Read": "read",
    **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit", "apply_patch"), "edit"),
    **dict.fromkeys(("Grep", "Glob"), "search"),
    **dict.fromkeys(("Agent", "Task"), "delegate"),
    **dict.fromkeys(("TodoWrite", "TaskCreate", "TaskUpdate", "update_plan"), "tasks"),
    "ExitPlanMode": "plan",
    "AskUserQuestion": "ask",
}


def call_in(text: str, tool: str | None, failed: bool, agent: str | None) -> Call:
    """Its `text` is the text given."""
    heading, _, output = text.partition(RESULT_MARK)
    heading = heading if output else text
    outcome = _outcome(output, failed)
    if heading.startswith(PROMPT_SIGN):
        command = heading.removeprefix(PROMPT_SIGN)
        folder, exit_code = shell.folder_of(command, ""), _exit_code(output, outcome, agent)
        return Call("run", command, output, outcome, folder, exit_code)
    action = _ACTIONS.get(tool, "other")
    diffs = _diffs(heading, output) if action == "edit" and not failed else []
    tasks = _tasks(heading, output) if action == "tasks" and not failed else []
    return Call(action, heading, output, outcome, diffs=diffs, tasks=tasks)


def _outcome(output: str, failed: bool) -> Outcome:
    if failed:
        return "declined" if claude_code.DECLINED.match(output) else "failed"
    if output == claude_code.IN_BACKGROUND:
        return "background"
    return "interrupted" if output.endswith(claude_code.INTERRUPTED) else "ok"


def _exit_code(output: str, outcome: Outcome, agent: str | None) -> int | None:
    if outcome == "ok":
        return None if agent == "codex" else 0  # its hooks are not always told
    status = claude_code.EXIT_CODE.match(output)
    return int(status[1]) if status else None


def _diffs(heading: str, output: str) -> list[Diff]:
    verb, _, path = heading.partition(" ")
    if output.startswith(FILE_HEADER):
        parts = (part.partition("\n") for part in f"\n{output}".split(f"\n{FILE_HEADER}")[1:])
        return [Diff(name, hunks) for name, _, hunks in parts]
    if "(cell " in path:
        return []
    return [Diff(path, output, is_new_file=verb == "Write" and not output.startswith("@@"))]


def _tasks(heading: str, output: str) -> list[Task]:
    if one := re.fullmatch(r"Task (\S*) \[(\w+)\] ?(.*)", heading):
        return [Task(one[2], one[3], one[1])]
    return [Task(status, subject) for status, subject in re.findall(r"(?m)^\[(\w+)\] (.+)", output)]
