"""Splits a shell command into its steps, without running a shell."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from backtrail.base.system.paths import is_absolute, is_of_windows, normal

LONGEST_COMMAND = 16_000

_HERE_DOCUMENT = re.compile(r"""(?sm)<<-? ?["']?(\w+)["']?([^\n]*)\n.*?(?:^\s*\1$|\Z)""")
# Quoted text is matched first, so that a # in it is not taken for a comment.
_COMMENT_OR_CONTINUATION = re.compile(r"""("(?:\\.|[^"\\])*"|'[^']*'|\\.)|(?<!\S)#.*|\\\n""")
_QUOTED = re.compile(r""""(?:\\[\s\S]|[^"\\])*"|'[^']*'|\\[\s\S]""")
_TOKEN = re.compile(
    r"(?P<operator>&>>?|>&|>>?|<+|&&|\|\||\|&?|[();&\n])"
    rf"""|(?P<word>(?:[^ \t\r\n();<>|&"'\\]|{_QUOTED.pattern})+)|[^ \t\r]"""
)
_ASSIGNMENT = re.compile(r"\w+=")
_PREPARING = ("", "export", "set", "source", "mkdir", "rm")


@dataclass(frozen=True)
class Step:
    """One simple command."""

    text: str  # as it was typed, up to its first redirection
    words: tuple[str, ...]
    writes: tuple[str, ...]  # the files that its output is sent to
    then: str  # the operator after it, such as && or |

    @property
    def arguments(self) -> tuple[str, ...]:
        """The program and its arguments, without the variables that are set before it."""
        start = next((n for n, word in enumerate(self.words) if not _ASSIGNMENT.match(word)), None)
        return () if start is None else self.words[start:]

    @property
    def program(self) -> str:
        name = os.path.basename(self.arguments[0]) if self.arguments else ""
        return name.removesuffix(".exe").removesuffix(".cmd")


@functools.lru_cache(256)
def steps(command: str) -> tuple[Step, ...]:
    source = _HERE_DOCUMENT.sub(r"\2", command)[:LONGEST_COMMAND]
    source = _COMMENT_OR_CONTINUATION.sub(lambda found: found[1] or " ", source) + "\n"
    found: list[Step] = []
    words: list[str] = []
    writes: list[str] = []
    start, end, redirection, depth = 0, None, "", 0
    for token, position in _tokens(source):
        if depth or (token == "(" and source[position - 1] in "$<"):  # a substitution
            depth += {"(": 1, ")": -1}.get(token, 0) if position >= 0 else 0
            words.append(token)
        elif position < 0 and redirection:
            if redirection.endswith(">") and not token.startswith("/dev/"):
                writes.append(token)
            redirection = ""
        elif position < 0:
            words.append(token)
        elif "<" in token or ">" in token:
            has_descriptor = words[-1:] == [source[position - 1]] and words[-1].isdigit()
            end = end or (position - 1 if has_descriptor else position)
            words, redirection = words[:-1] if has_descriptor else words, token
        else:
            if words:
                text = source[start : end or position].strip()
                found.append(Step(text, tuple(words), tuple(writes), token.replace("\n", ";")))
            elif found and found[-1].then == ")":
                found[-1] = replace(found[-1], then=token.replace("\n", ";"))
            words, writes, start, end = [], [], position + len(token), None
    if words:  # a quote was never closed
        found.append(Step(source[start:end].strip(), tuple(words), tuple(writes), ";"))
    return tuple(found)


def folder_of(command: str, cwd: str, cwd_has_followed: bool = False) -> str:
    """Return the folder in which the command does its work.

    Some clients report `cwd` as it is after the command's own `cd`.
    """
    if is_of_windows(cwd):  # There a backslash before a name separates folders.
        command = re.sub(r"\\(?=[\w.])", "/", command)
    first = next((step for step in steps(command) if step.program not in _PREPARING), None)
    if not first or first.program != "cd" or len(first.arguments) < 2:
        return cwd
    target = normal(first.arguments[-1])
    below = re.sub(r"^(?:\.\./?)+", "", target)
    if (
        cwd_has_followed
        and not is_absolute(target)
        and normal(cwd).endswith(f"/{below}" if below else "")
    ):
        return cwd
    return normal(cwd, os.path.expanduser(target))


def _tokens(source: str) -> Iterator[tuple[str, int]]:
    """Yield each operator with its position, and each word with -1. `shlex` tells no positions."""
    for token in _TOKEN.finditer(source):
        if token["operator"]:
            yield token[0], token.start()
        elif token["word"]:
            yield _QUOTED.sub(_unquoted, token[0]), -1
        else:  # A quote is never closed, as in a command that was cut.
            return


def _unquoted(part: re.Match[str]) -> str:
    if part[0][0] == '"':
        return re.sub(r'\\(["\\])', r"\1", part[0][1:-1])
    return part[0][1:-1] if part[0][0] == "'" else part[0][1]
