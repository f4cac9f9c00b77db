"""What a record saw of a file, as hashes, and whether a later version still shows it.

White space, quotes, commas, semicolons and brackets do not count, so reformatting changes nothing.
"""

import heapq
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, groupby
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from backtrail.edge.adapters.tool_calls import RESULT_MARK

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


class Content:
    def __init__(self, text: str) -> None:
        self._text = text
        lines = [line.encode() for line in _squashed(text.split("\n"))]
        self._whole, self._starts = b"".join(lines), {0, *accumulate(map(len, lines))}

    def has(self, unit: Unit | None) -> bool:
        """From the start of a line to the end of one."""
        if not unit:
            return False
        checksum, length = unit
        starts = (start for start in self._starts if start + length in self._starts)
        return any(zlib.crc32(self._whole[start : start + length]) == checksum for start in starts)

    @cached_property
    def shingles(self) -> set[int]:
        words = re.findall(r"\w+", self._text)
        return {
            zlib.crc32(" ".join(words[n : n + 3]).encode()) for n in range(max(len(words) - 2, 1))
        }


def of_whole(text: str) -> str:
    return json.dumps({"sketch": heapq.nsmallest(SKETCH_SIZE, Content(text).shingles)})


def of_edits(path: str, calls: list[str], later_calls: list[str]) -> str | None:
    """From the texts of tool records. Lines that later calls replaced were only attempts."""
    edits = [edit for text in calls for edit in _edits(text, path)]
    every = [*edits, *(edit for text in later_calls for edit in _edits(text, path))]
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


def judge(sighting: str, content: Content) -> Verdict:
    seen = json.loads(sighting)
    if "sketch" in seen:
        lost = sum(checksum not in content.shingles for checksum in seen["sketch"])
        return "changed" if lost >= MUCH * len(seen["sketch"]) else "current"
    verdicts = [_judge_edit(edit, content) for edit in seen["edits"]]
    if verdicts.count("reverted") * 2 >= len(verdicts):
        return "reverted"
    return "current" if set(verdicts) == {"current"} else "changed"


def identifies(sighting: str, content: Content) -> bool:
    """Whether this is the file that was seen. That lines are absent is true of any file."""
    seen = json.loads(sighting)
    units = (unit for edit in seen.get("edits", ()) for unit in (*edit["new"], *edit["lines"]))
    has_evidence = "sketch" in seen or any(map(content.has, units))
    return has_evidence and judge(sighting, content) == "current"


def is_well_formed(sighting: str) -> bool:
    """For one from another machine: of a sane size, and in a shape that `judge` can take."""
    try:
        return len(sighting) <= LONGEST and bool(_SHAPE.validate_json(sighting, strict=True))
    except ValidationError:
        return False


def _judge_edit(edit: dict[str, Any], content: Content) -> Verdict:
    def fit(forms: list[Unit | None]) -> int:
        return next((3 - min(n, 2) for n, form in enumerate(forms) if content.has(form)), 0)

    new, old = fit(edit["new"]), max(map(fit, edit["old"]))
    kept = sum(map(content.has, edit["lines"]))
    is_beside = old > 1 or not any(form for forms in edit["old"] for form in forms[1:3])
    if old > new and is_beside and (old == 3 or not kept):
        return "reverted"
    if new or (edit["lines"] and kept >= MOSTLY * len(edit["lines"])):
        return "current"
    is_removal = not any(edit["new"][1:])
    return "current" if is_removal and not old and not edit["lines"] else "changed"


def _hashed(edit: Edit) -> dict[str, Any]:
    def forms(lines: list[str]) -> list[Unit | None]:
        """The surest first: with both neighbours, with either, and alone."""
        before, text, after = edit.before, "".join(lines), edit.after
        whole = before + text + after if text or (before and after) else ""
        sides = [before and text and before + text, after and text and text + after]
        return list(map(_unit, [whole, *sides, text if len(text) >= DISTINCTIVE else ""]))

    lines = [line for line in edit.new if len(line) >= DISTINCTIVE // 2 and line not in edit.old]
    return {
        "new": forms(edit.new),
        "old": [forms(old) for old in (edit.old, *edit.older[:3])],
        "lines": list(map(_unit, lines[:: len(lines) // MOST_LINES + 1])),
    }


def _unit(text: str) -> Unit | None:
    return [zlib.crc32(text.encode()), len(text.encode())] if text else None


def _edits(call: str, path: str) -> Iterator[Edit]:
    asked, _, result = call.partition(RESULT_MARK)
    if result.startswith("@@ file "):  # a patch, of several files
        result = "@@\n" + f"{result}\n".partition(f"@@ file {path}\n")[2].partition("@@ file ")[0]
    lines = [line for line in result.split("\n") if not _NOT_THE_FILES.search(line)]
    if asked.startswith("Write ") and not result.startswith("@@"):
        yield Edit("", [], _squashed(lines), "")
    elif result.startswith("@@") and "(cell " not in asked:
        lines = [line for line in lines if line[:1] == "@" or _squashed([line[1:]])]
        runs = [list(run) for _, run in groupby(lines, lambda line: line[:1] in "+-")]
        for position, run in enumerate(runs):
            if run[0][0] in "+-":
                old, new = (_squashed([x[1:] for x in run if x[0] == sign]) for sign in "-+")
                beside = (runs[position - 1][-1], *(later[0] for later in runs[position + 1 :]), "")
                before, after = (
                    "".join(_squashed([x])) if x[:1] == " " else "" for x in beside[:2]
                )
                yield Edit(before, old, new, after)


def _squashed(lines: list[str]) -> list[str]:
    return [squashed for line in lines if (squashed := _FORMATTING.sub("", _code(line)))]


def _code(line: str) -> str:
    """Without a comment at its end, and with a call's empty brackets made to count."""
    return re.sub(r"(?<=\S) {1,8}(?:#|//) .*", "", line).replace("()", "°")
