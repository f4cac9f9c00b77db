"""Shell commands as calls: which files they name, and which are Backtrail's own."""

from __future__ import annotations

import os
import re

from backtrail.base import shell
from backtrail.events.call import Call
from backtrail.hosts.calls import ToolUse
from backtrail.privacy.cleaning import clean

MOST_FILES = 8

_FILTERS = ("cd", "head", "tail", "grep", "jq", "cat", "wc", "sort")
_FILE_NAME = re.compile(r"[\w./-]+\.\w{1,10}")


def command_call(use: ToolUse, output: str, exit_code: int | None, cwd_follows_cd: bool) -> Call:
    command = clean(use.command)
    folder = shell.folder_of(use.as_for_sh(command), use.cwd or use.place.worktree, cwd_follows_cd)
    for name, is_written in _files_named(use.as_for_sh(command), folder):
        use.touch(os.path.join(folder, name), is_written)
    relative = use.place.relative(os.path.join(folder, "_")).removesuffix("_").rstrip("/")
    return Call("run", command, output, folder=relative, exit_code=exit_code)


def runs_backtrail(command: str) -> bool:
    return "backtrail" in command and any(map(_is_backtrail, shell.steps(command)))


def is_only_backtrail(command: str) -> bool:
    return runs_backtrail(command) and all(
        step.program in ("backtrail", *_FILTERS) for step in shell.steps(command)
    )


def fetches(command: str) -> bool:
    """Whether the output is likely to be somebody else's text."""
    return bool(re.search(r"\b(?:curl|wget|gh (?:issue|pr|api)) ", command))


def _is_backtrail(step: shell.Step) -> bool:
    substituted = (word for before, word in zip(step.words, step.words[1:]) if before == "(")
    return "backtrail" in (step.program, *map(os.path.basename, substituted))


def _files_named(command: str, folder: str) -> list[tuple[str, bool]]:
    """Those that exist, and whether it writes to each."""
    found: dict[str, bool] = {}
    for step in shell.steps(command):
        in_place = step.program in ("sed", "perl") and any(
            re.match(r"-\w*i", w) for w in step.words
        )
        for word in (*step.words, *step.writes):
            name = word.rpartition("=")[2].partition("::")[0]
            if _FILE_NAME.fullmatch(name) and os.path.isfile(os.path.join(folder, name)):
                found[name] = found.get(name) or in_place or word in step.writes
    return list(found.items())[:MOST_FILES]
