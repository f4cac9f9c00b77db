"""Finds the folders and files that an event touches, since an agent can reach into any project."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from backtrail.base import shell
from backtrail.base.system.paths import normal
from backtrail.events.event import Event

MOST_PATHS = 200

_WORD = re.compile(r"""[^\s"'`=,;:()<>|&]+""")
_HOME = re.compile(r"^\$(?:HOME\b|\{HOME\})")
# This is how grep and its kin begin a line that they quote.
_QUOTED_FILE = re.compile(r"(?m)^([^\s:]*/)[^\s:/]+(?::|-\d+-)")


def paths_reached(event: Event) -> list[str]:
    """Return the absolute paths that its call names, or that its output quotes from."""
    top, entry = event.place.worktree, event.entry
    found = [os.path.join(top, use.path) for use in entry.files] if entry else []
    if call := entry.call if entry else event.pending:
        cwd, quoted = event.cwd or top, [] if call.diffs else _QUOTED_FILE.findall(call.output)
        if call.command:
            # The client may report the folder as it is before the command's `cd`, or after it.
            folder = os.path.join(top, call.folder)
            named, last_folder = _in_command(call.command, cwd)
            found += [folder, *named, *_resolved(quoted, last_folder)]
        else:
            found += _resolved([*event.arguments, *_WORD.findall(call.request), *quoted], cwd)
    return [path for path in dict.fromkeys(found) if "\0" not in path][:MOST_PATHS]


def _in_command(command: str, cwd: str) -> tuple[list[str], str]:
    """Return the paths that it names, and the folder in which it ends."""
    found = list(_resolved(re.findall(r"<\s*([^\s<>|&;()]+)", command), cwd))
    for step in shell.steps(command):
        words = [word.rpartition("=")[2] for word in (*step.words, *step.writes)]
        if step.program in ("cd", "pushd"):
            cwd = normal(cwd, _expanded(step.arguments[-1] if step.arguments[1:] else "~"))
            found.append(cwd)
        else:
            # A word may be a path with spaces, an option with a path, or a whole script.
            found += _resolved([*words, *_WORD.findall(" ".join(step.words))], cwd)
    return found, cwd


def _resolved(words: list[str], cwd: str) -> Iterator[str]:
    """Yield the words that are paths, which means that their first part is on disk."""
    for word in map(_expanded, dict.fromkeys(words)):
        if not 0 < len(word) < 1000 or "\n" in word or "\0" in word:
            continue
        first = re.sub(r"(?<=[^/])/.*", "", word)
        if first == ".." or os.path.lexists(normal(cwd, first)):
            yield normal(cwd, word)


def _expanded(word: str) -> str:
    word = _HOME.sub("~", word)
    return os.path.expanduser(word) if word.partition("/")[0] == "~" else word
