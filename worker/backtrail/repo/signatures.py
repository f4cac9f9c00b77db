"""Signatures: what a record saw of a file, as hashes, and whether a later version still has it.

White space, quotes, commas, semicolons and brackets do not count, so reformatting changes nothing.
"""

import heapq
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from itertools import accumulate, groupby
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from backtrail.events.call import Call

Verdict = Literal["current", "changed", "reverted"]
Unit = list[int]  # a checksum, and the length that it was taken over

SKETCH_SIZE = 48
MOSTLY = 0.75  # of an edit's lines
MUCH = 0.4  # of a whole file
MOST_EDITS = MOST_LINES = 20
LONGEST = 20_000
# A shorter line, such as `return None`, could be anywhere, and counts only beside its neighbours.
DISTINCTIVE = 16

_FORMATTING = re.compile(r"[\s'\"`,;(){}]+")
_NOT_THE_FILES = re.compile(
    r"\[(?:redacted|private|base64|[\d,]+ (?:characters cut|more lines))\]|…$"
)


_Units = list[tuple[int, int] | None]


class _HashedEdit(BaseModel):
    new: _Units
    old: Annotated[list[_Units], Field(min_length=1)]
    lines: _Units


class _Edits(BaseModel, extra="forbid"):
    edits: list[_HashedEdit]


class _Sketch(BaseModel):
    sketch: list[int]


_SHAPE: TypeAdapter[_Sketch | _Edits] = TypeAdapter(_Sketch | _Edits)


@dataclass
class Edit:
    """Squashed lines: those that went, those that came, and the one on either side."""

    before: str
    old: list[str]
    new: list[str]
    after: str
    older: list[list[str]] = field(default_factory=list)  # what attempts on the way replaced


class Match(IntEnum):
    """How surely some lines stand in a file: the more of their neighbours, the surer."""

    NONE = 0
    WEAK = 1  # alone, or only with the line after them
    AFTER_NEIGHBOUR = 2
    BETWEEN_NEIGHBOURS = 3


# Of each form in which lines are hashed. See `_forms`.
_MATCHES = (Match.BETWEEN_NEIGHBOURS, Match.AFTER_NEIGHBOUR, Match.WEAK, Match.WEAK)


class Content:
    def __init__(self, text: str) -> None:
        self._text = text
        lines = [line.encode() for line in _squashed(text.split("\n"))]
        self._whole, self._starts = b"".join(lines), {0, *accumulate(map(len, lines))}

    def has(self, unit: Unit | None) -> bool:
        """Whether the file has that text, from the start of a line to the end of one."""
        if not unit:
            return False
        checksum, length = unit
        starts = (start for start in self._starts if start + length in self._starts)
        return any(zlib.crc32(self._whole[start : start + length]) == checksum for start in starts)

    def match(self, forms: list[Unit | None]) -> Match:
        found = (match for match, form in zip(_MATCHES, forms, strict=False) if self.has(form))
        return next(found, Match.NONE)

    @cached_property
    def shingles(self) -> set[int]:
        words = re.findall(r"\w+", self._text)
        return {
            zlib.crc32(" ".join(words[n : n + 3]).encode()) for n in range(max(len(words) - 2, 1))
        }


def of_whole(text: str) -> str:
    return json.dumps({"sketch": heapq.nsmallest(SKETCH_SIZE, Content(text).shingles)})


def of_edits(path: str, calls: list[Call], later_calls: list[Call]) -> str | None:
    """Return a signature of the calls' edits, without the lines that later calls replaced."""
    edits = [edit for call in calls for edit in _edits(call, path)]
    every = [*edits, *(edit for call in later_calls for edit in _edits(call, path))]
    lasting = []
    for position, edit in enumerate(edits):
        for later in every[position + 1 :]:
            if (edit.old, edit.new) == (later.new, later.old):  # it was undone
                edit.old, edit.new, later.old, later.new = [], [], [], []
            elif edit.new and set(edit.new) <= set(later.old):
                later.older += [edit.old, *edit.older]
                edit.old, edit.new = [], []
            elif set(edit.new) & set(later.old):
                edit.new = [line for line in edit.new if line not in later.old]
        if edit.old != edit.new:
            lasting.append(_hashed(edit))
    return json.dumps({"edits": lasting[-MOST_EDITS:]}) if lasting else None


def judge(signature: str, content: Content) -> Verdict:
    seen = json.loads(signature)
    if "sketch" in seen:
        lost = sum(checksum not in content.shingles for checksum in seen["sketch"])
        return "changed" if lost >= MUCH * len(seen["sketch"]) else "current"
    verdicts = [_judge_edit(edit, content) for edit in seen["edits"]]
    if verdicts.count("reverted") * 2 >= len(verdicts):
        return "reverted"
    return "current" if set(verdicts) == {"current"} else "changed"


def identifies(signature: str, content: Content) -> bool:
    """Whether this is the file that was seen. That lines are absent is true of any file."""
    seen = json.loads(signature)
    units = (unit for edit in seen.get("edits", ()) for unit in (*edit["new"], *edit["lines"]))
    has_evidence = "sketch" in seen or any(map(content.has, units))
    return has_evidence and judge(signature, content) == "current"


def is_well_formed(signature: str) -> bool:
    """Whether a signature from another machine has a size and a shape that `judge` can take."""
    try:
        return len(signature) <= LONGEST and bool(_SHAPE.validate_json(signature, strict=True))
    except ValidationError:
        return False


def _judge_edit(edit: dict[str, Any], content: Content) -> Verdict:
    new, old = content.match(edit["new"]), max(map(content.match, edit["old"]))
    lines_kept = sum(map(content.has, edit["lines"]))
    if old > new and _old_lines_are_back(edit, old, lines_kept):
        return "reverted"
    most_lines_are_kept = edit["lines"] and lines_kept >= MOSTLY * len(edit["lines"])
    if new or most_lines_are_kept:
        return "current"
    is_removal = not any(edit["new"][1:]) and not edit["lines"]
    return "current" if is_removal and not old else "changed"


def _old_lines_are_back(edit: dict[str, Any], match: Match, new_lines_kept: int) -> bool:
    """Whether the old lines stand at their old place, and not merely somewhere in the file."""
    if match == Match.BETWEEN_NEIGHBOURS:
        return True
    if new_lines_kept:
        return False
    had_neighbours = any(form for forms in edit["old"] for form in forms[1:3])
    return match == Match.AFTER_NEIGHBOUR or not had_neighbours


def _hashed(edit: Edit) -> dict[str, Any]:
    added = [line for line in edit.new if len(line) >= DISTINCTIVE // 2 and line not in edit.old]
    step = len(added) // MOST_LINES + 1
    return {
        "new": _forms(edit.new, edit),
        "old": [_forms(old, edit) for old in (edit.old, *edit.older[:3])],
        "lines": [_unit(line) for line in added[::step]],
    }


def _forms(lines: list[str], edit: Edit) -> list[Unit | None]:
    """Hash the lines with both neighbours, with the one before, with the one after, and alone."""
    before, text, after = edit.before, "".join(lines), edit.after
    if not text:  # all that shows of no lines is that their neighbours meet
        return [_unit(before + after) if before and after else None, None, None, None]
    return [
        _unit(before + text + after),
        _unit(before + text) if before else None,
        _unit(text + after) if after else None,
        _unit(text) if len(text) >= DISTINCTIVE else None,
    ]


def _unit(text: str) -> Unit | None:
    return [zlib.crc32(text.encode()), len(text.encode())] if text else None


def _edits(call: Call, path: str) -> Iterator[Edit]:
    for diff in (diff for diff in call.diffs if diff.path == path):
        lines = [line for line in diff.text.split("\n") if not _NOT_THE_FILES.search(line)]
        if diff.is_new_file:
            yield Edit("", [], _squashed(lines), "")
        else:
            yield from _edits_in_diff(lines)


def _edits_in_diff(diff: list[str]) -> Iterator[Edit]:
    """Yield an edit for each run of added and removed lines. A blank line does not end a run."""
    lines = [line for line in diff if line.startswith("@") or _squashed([line[1:]])]
    start = 0
    for is_change, group in groupby(lines, lambda line: line.startswith(("+", "-"))):
        run = list(group)
        end = start + len(run)
        if is_change:
            old = _squashed([line[1:] for line in run if line.startswith("-")])
            new = _squashed([line[1:] for line in run if line.startswith("+")])
            yield Edit(_context(lines, start - 1), old, new, _context(lines, end))
        start = end


def _context(diff: list[str], position: int) -> str:
    """Return the unchanged line at that position, if there is one."""
    is_context = 0 <= position < len(diff) and diff[position].startswith(" ")
    return "".join(_squashed([diff[position]])) if is_context else ""


def _squashed(lines: list[str]) -> list[str]:
    return [squashed for line in lines if (squashed := _FORMATTING.sub("", _code(line)))]


def _code(line: str) -> str:
    """Drop a comment at the line's end, and make a call's empty brackets count."""
    return re.sub(r"(?<=\S) {1,8}(?:#|//) .*", "", line).replace("()", "°")
