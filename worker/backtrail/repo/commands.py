"""Whether the commands and files that a lesson names are still there."""

import os
import re

from backtrail.base.place import Place
from backtrail.model import Record

# A runner, and the files in which it finds its tasks.
_RUNNERS = {
    r"(?:npm|pnpm|yarn|bun) run": ("package.json",),
    r"make": ("Makefile", "GNUmakefile"),
    r"just": ("justfile", "Justfile"),
}
_SCRIPT = re.compile(r"(?:(?:ba|z)?sh |python3? )?(\.?[\w./-]*\w/[\w.-]+|\./[\w.-]+)(?: |$)")
_TAKES_OTHERS_IN = re.compile(r"(?m)^(?:-?include|import|mod) |^\S*%\S*:")
_COMMAND = re.compile(r"`([^`]+)`(?: in (?!the )(\S+?)\.?(?: |$))?")


def is_outdated(lesson: Record, place: Place) -> bool:
    if lesson.paths and not any(_exists(place, path) for path in lesson.paths):
        return True
    # Only rules put a folder after a command, where a model may write "in tests".
    commands = [
        (c, f if lesson.made_by == "rules" else "") for c, f in _COMMAND.findall(lesson.text)
    ]
    # Of a pitfall, only the cure is meant to work.
    return any(
        _is_gone(place, *found) for found in commands[-1 if lesson.type == "pitfall" else 0 :]
    )


def _is_gone(place: Place, command: str, folder: str) -> bool:
    if folder and not _exists(place, folder):
        return True
    if script := _SCRIPT.match(command):
        # A tool in .venv or node_modules is only not installed yet.
        is_own = not re.match(r"/|(?:\./)?(?:\.?venv|node_modules|target|build)/", script[1])
        return is_own and not _exists(place, os.path.join(folder, script[1]))
    for runner, names in _RUNNERS.items():
        if task := re.fullmatch(rf"{runner} (\w[\w:-]*)(?: -- .*)?", command):
            text = "".join(place.read(os.path.join(folder, name)) or "" for name in names)
            is_listed = re.search(rf"(?<![\w:-]){re.escape(task[1])}(?![\w-]|:\w)", text)
            return bool(text) and not is_listed and not _TAKES_OTHERS_IN.search(text)
    return False


def _exists(place: Place, path: str) -> bool:
    return os.path.exists(os.path.join(place.worktree, path))
