"""Whether the commands, files and written rules that a lesson names are still there."""

import os
import re

from backtrail.base.place import Place
from backtrail.base.words import has_words, sentences_with
from backtrail.model import Lesson, Record

INSTRUCTION_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")

# A runner, and the files in which it finds its tasks.
_RUNNERS = {
    r"(?:npm|pnpm|yarn|bun) run": ("package.json",),
    r"make": ("Makefile", "GNUmakefile"),
    r"just": ("justfile", "Justfile"),
}
_SCRIPT = re.compile(r"(?:(?:ba|z)?sh |python3? )?(\.?[\w./-]*\w/[\w.-]+|\./[\w.-]+)(?: |$)")
_TAKES_OTHERS_IN = re.compile(r"(?m)^(?:-?include|import|mod) |^\S*%\S*:")


def is_outdated(record: Record, place: Place) -> bool:
    lesson = record.lesson or Lesson()
    if lesson.file:
        texts = (
            place.read(name) or "" for name in dict.fromkeys([lesson.file, *INSTRUCTION_FILES])
        )
        return not any(has_rule(text, lesson.quote) for text in texts)
    if record.paths and not any(_exists(place, path) for path in record.paths):
        return True
    command = lesson.command or (lesson.when.unless_ran if lesson.when else "")
    return bool(command) and _is_gone(place, command, lesson.folder)


def rule_in(markdown: str, quote: str) -> str:
    """Return the whole sentences of a file of instructions in which the quote stands."""
    visible = "\n".join(re.sub(r"(?s)<!--.*?-->", "", markdown).splitlines())
    unwrapped = re.sub(r"\n *(?=[a-z`])(?!```)", " ", visible)
    return re.sub(r"^(?:[-*+>] |#+ )+|\*\*(?![/*])", "", sentences_with(unwrapped, quote))


def has_rule(markdown: str, rule: str) -> bool:
    """A rule that has gained a word, such as "never", is another rule."""
    return has_words(markdown, rule) and has_words(rule, rule_in(markdown, rule))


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
