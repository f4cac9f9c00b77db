"""What can be told of a shell command without running a shell."""

from __future__ import annotations

import os
import re

MOST_FILES = 8

_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_BACKTRAIL = re.compile(r"\s*(?:\w+=\S* +){0,8}(?:\S*/)?backtrail(?:\s|$)")
_FILTER = re.compile(r"\s*(?:cd|head|tail|grep|jq|cat|wc|sort)\b")
_FILE_NAME = re.compile(r"(>>? ?)?(?<![\w./-])([\w./-]+\.\w{1,10})(?![\w./-])")


def runs_backtrail(command: str) -> bool:
    return "backtrail" in command and any(map(_BACKTRAIL.match, _steps(command)))


def is_only_backtrail(command: str) -> bool:
    if not runs_backtrail(command):
        return False
    return all(_BACKTRAIL.match(step) or _FILTER.match(step) for step in _steps(command))


def fetches(command: str) -> bool:
    """Whether the output is likely to be somebody else's text."""
    return bool(re.search(r"\b(?:curl|wget|gh (?:issue|pr|api)) ", command))


def files_named(command: str, cwd: str) -> list[tuple[str, bool]]:
    """The existing files on the command's first line, and whether it writes to each."""
    line = command.partition("\n")[0][:1000]
    in_place = bool(re.search(r"\b(?:sed|perl) +-\w*i", line))
    found: dict[str, bool] = {}
    for redirect, name in _FILE_NAME.findall(line):
        if os.path.isfile(os.path.join(cwd, name)):
            found[name] = found.get(name, in_place) or bool(redirect)
    return list(found.items())[:MOST_FILES]


def _steps(command: str) -> list[str]:
    def plain(quoted: re.Match[str]) -> str:
        return "backtrail" if quoted[0][1:-1].endswith("/backtrail") else "text"

    steps = re.split(r"&&|\|\||[;|\n]|\$\(", _QUOTED.sub(plain, command[:10_000]))
    return [step for step in steps if step.strip()]
