"""The runs of changed lines in an edit, and how to say one in words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from backtrail.base.text import headline
from backtrail.model import Record

QUOTE_LENGTH = 110

WAIVER = re.compile(
    r"(?://|#|/\*) ?(?:nolint|noqa|nosec|type: ignore|@ts-(?:ignore|nocheck|expect-error)"
    r"|eslint-disable|biome-ignore|pylint: disable|pyright: ignore|rubocop: ?(?:disable|todo)"
    r"|shellcheck disable|pragma: no cover)|#!?\[allow\(|@SuppressWarnings"
)
_COMMENT = re.compile(r"(?:^| )(?://|#)(?: .*|$)")


@dataclass(frozen=True)
class Hunk:
    record: Record
    path: str
    removed: list[str]  # stripped, and none is blank
    added: list[str]
    below: str  # the unchanged line after it
    line: int  # where it begins in the old file; 0 if that is not known

    @property
    def without_comments(self) -> "Hunk":
        """But for those that a linter reads."""

        def code(lines: list[str]) -> list[str]:
            bare = (line if WAIVER.search(line) else _COMMENT.sub("", line) for line in lines)
            return list(filter(None, bare))

        removed, added = code(self.removed), code(self.added)
        while removed and added and removed[-1] == added[-1]:
            removed, added = removed[:-1], added[:-1]
        return replace(self, removed=removed, added=added)

    @property
    def words(self) -> str:
        """As in "adding `import os`"."""
        old, new = " ⏎ ".join(self.removed), " ⏎ ".join(self.added)
        if not new:
            return f"removing {_quoted(old)}"
        if not old:
            is_unclear = len(new) < QUOTE_LENGTH // 3 and len(self.below) > 3
            return f"adding {_quoted(new)}" + (
                f" above {_quoted(self.below, 40)}" if is_unclear else ""
            )
        if new.startswith(old) and WAIVER.match(new[len(old) :].lstrip()):
            return f"adding {_quoted(new[len(old) :])} to the line"
        if len(old) > QUOTE_LENGTH * 2 // 3:
            old, new = _from_first_difference(old, new)
        return f"replacing {_quoted(old, QUOTE_LENGTH * 2 // 3)} with {_quoted(new)}"


def hunks_of(record: Record) -> Iterator[Hunk]:
    for diff in record.call.diffs if record.call and not record.failed else ():
        if diff.is_new_file:
            continue
        line = 0
        groups = [(sign, list(lines)) for sign, lines in groupby(diff.text.split("\n"), _sign)]
        for (sign, lines), (_, after) in zip(groups, [*groups[1:], ("", [""])], strict=True):
            removed, added = ([t[1:].strip() for t in lines if t.startswith(s)] for s in "-+")
            if sign == "@":
                line = int(start[1]) if (start := re.match(r"@@ -(\d+)", lines[-1])) else 0
            elif sign == "±" and (any(removed) or any(added)):
                kept = [list(filter(None, side)) for side in (removed, added)]
                yield Hunk(record, diff.path, kept[0], kept[1], after[0].strip(), line)
            if line and sign != "@":
                line += len(lines) - len(added)


def _sign(line: str) -> str:
    return {"-": "±", "+": "±", "@": "@"}.get(line[:1], " ")


def _from_first_difference(old: str, new: str) -> tuple[str, str]:
    same = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0)
    start = old.rfind(" ", 0, max(same - 20, 0)) + 1
    return (f"…{old[start:]}", f"…{new[start:]}") if start else (old, new)


def _quoted(code: str, limit: int = QUOTE_LENGTH) -> str:
    return f"`{headline(code, limit)}`"
