"""Reads the call back out of a record that has only its text, as all of 0.1.0's have.

Nothing else takes a record's text apart. A migration uses this, so it never changes.
"""

import posixpath
import re

from backtrail.events.call import PROMPT_SIGN, RESULT_MARK, Action, Call, Diff, Outcome, Task

FILE_HEADER = "@@ file "
_DECLINED = re.compile(
    r"The user doesn't want to (?:proceed|take)|Permission (?:to use|for this tool use) "
    r"|.{0,200}requires? approval"
)
_CD = re.compile(r"""cd (?:"([^"]*)"|'([^']*)'|([^\s;&|]+))""")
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
        cd = _CD.match(command)
        folder = posixpath.normpath("".join(cd.groups(""))) if cd else ""
        return Call("run", command, output, outcome, folder, _exit_code(output, outcome, agent))
    action = _ACTIONS.get(tool, "other")
    diffs = _diffs(heading, output) if action == "edit" and not failed else []
    tasks = _tasks(heading, output) if action == "tasks" and not failed else []
    return Call(action, heading, output, outcome, diffs=diffs, tasks=tasks)


def _outcome(output: str, failed: bool) -> Outcome:
    if failed:
        return "declined" if _DECLINED.match(output) else "failed"
    if output == "(started in the background)":
        return "background"
    return "interrupted" if output.endswith("\n(interrupted)") else "ok"


def _exit_code(output: str, outcome: Outcome, agent: str | None) -> int | None:
    if outcome == "ok":
        return None if agent == "codex" else 0  # its hooks are not always told
    status = re.match(r"Exit code (\d{1,3})\b", output)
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
