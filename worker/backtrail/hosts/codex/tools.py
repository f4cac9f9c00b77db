"""Codex's tools, as calls."""

from __future__ import annotations

import json
import re
from contextlib import suppress

from backtrail.base.json_values import Json, items, mapping, string
from backtrail.base.text import ends
from backtrail.events.call import Call, Diff
from backtrail.hosts import talk
from backtrail.hosts.calls import RESULT_LIMIT, ToolUse, option_meaning, task_list
from backtrail.hosts.commands import command_call
from backtrail.hosts.host import Describer
from backtrail.privacy.cleaning import clean

MOST_FILES = 50
FILE_HEADER = "@@ file "

DECLINED = re.compile(r"(?:exec command |patch )?rejected by user|approval request aborted")
INTERRUPTED = re.compile(r"(?:Wall time: .*\n)?aborted(?: by user|\Z)")

_FILE = re.compile(r"(?m)^\*\*\* (?:(?:Update|Add|Delete) File|Move to): (.+)")
_PATCH_FAILED = re.compile(r"Exit code: [1-9]|apply_patch verification failed")


def _bash(use: ToolUse) -> Call:
    return command_call(use, clean(use.response), use.exit_code, cwd_follows_cd=False)


def _apply_patch(use: ToolUse) -> Call:
    if _PATCH_FAILED.match(string(use.response)):
        use.error = use.response
    parts = _FILE.split(clean(use.input.get("command") or use.input.get("input")))[1:]
    patches = list(zip(parts[::2], parts[1::2]))[:MOST_FILES]
    diffs = []
    for path, hunks in patches:
        diff = re.sub(r"(?m)^\*\*\* .*\n?", "", hunks).strip("\n")
        room = max(RESULT_LIMIT // len(patches) - 100, 300)
        diffs.append(Diff(use.touch(path.strip(), changed=True), ends(diff, room)))
    output = "\n".join(f"{FILE_HEADER}{diff.path}\n{diff.text}".rstrip("\n") for diff in diffs)
    return Call("edit", f"Edit {', '.join(diff.path for diff in diffs)}", output, diffs=diffs)


def _update_plan(use: ToolUse) -> Call:
    steps = map(mapping, items(use.input.get("plan")))
    return task_list((step.get("status"), step.get("step")) for step in steps)


def _ask(use: ToolUse) -> Call:
    answers: Json = {}
    with suppress(ValueError, RecursionError):
        answers = mapping(mapping(json.loads(string(use.response))).get("answers"))
    questions, decisions = list(map(mapping, items(use.input.get("questions")))), []
    for question in questions:
        given = items(mapping(answers.get(string(question.get("id")))).get("answers"))
        if choice := clean("\n".join(string(one).removeprefix("user_note: ") for one in given)):
            meaning = option_meaning(question, string(given[0]))
            decisions.append(talk.decision(choice, clean(question.get("question")), meaning))
    asked = "\n".join(clean(question.get("question")) for question in questions)
    return Call("ask", f"Ask: {asked}", "\n\n".join(decisions))


DESCRIBERS: dict[str, Describer] = {
    "Bash": _bash,
    "apply_patch": _apply_patch,
    "request_user_input": _ask,
    "update_plan": _update_plan,
}
