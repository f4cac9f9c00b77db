"""Changes JSON with comments, and leaves every character that need not change as it is."""

import json
import re
from dataclasses import dataclass
from typing import Any

NEW_FILE = "{\n}\n"

_STRING = r'"(?:[^"\\\n]|\\.)*"'


@dataclass(frozen=True)
class _Member:
    key: str | None  # None in a list
    parsed: Any
    start: int
    value_start: int
    end: int


def loads(text: str) -> dict[str, Any]:
    value = json.loads(_strict(text) if _uncommented(text).strip() else "{}")
    if not isinstance(value, dict):
        raise ValueError("it must hold one JSON object")
    return value


def updated(text: str, wanted: dict[str, Any]) -> str:
    """Return the text, changed to hold `wanted`. A member that is left empty is removed too."""
    text = text if _uncommented(text).strip() else f"{text.rstrip()}\n{NEW_FILE}".lstrip()
    return _updated(text, _uncommented(text).index("{"), wanted, 1)


def _updated(text: str, opening: int, wanted: Any, depth: int) -> str:
    """Bring the object or list that opens there in line with `wanted`."""
    members = _members(text, opening)
    kept, added = _match(members, wanted)
    # This works from the end, so that the positions of the earlier members stay true.
    for member in reversed(members):
        start = member.value_start
        if start not in kept:
            text = _removed(text, member.start, member.end)
        elif (new := kept[start]) == member.parsed:
            continue
        elif isinstance(new, (dict, list)) and type(new) is type(member.parsed):
            text = _updated(text, start, new, depth + 1)
            if not text[start + 1 : (end := _end_of(text, start)) - 1].strip():
                text = _removed(text, member.start, end)
        else:
            text = text[:start] + _indented(new, depth) + text[member.end :]
    for key, value in added:
        label = "" if key is None else f"{json.dumps(key)}: "
        text = _appended(text, opening, f"\n{'  ' * depth}{label}{_indented(value, depth)}")
    return text


def _match(members: list[_Member], wanted: Any) -> tuple[dict[int, Any], list[tuple[Any, Any]]]:
    """Return the new value of each member that stays, by its position, and the members to add."""
    if isinstance(wanted, dict):
        last = {member.key: member.value_start for member in members}
        # Of a key that is there twice, only the last counts.
        kept = {one.value_start: one.parsed for one in members if one.key in wanted}
        kept |= {start: wanted[key] for key, start in last.items() if key in wanted}
        return kept, [(key, value) for key, value in wanted.items() if key not in last]
    kept, rest = {}, list(wanted)
    for index, member in enumerate(members):
        later = [one.parsed for one in members[index + 1 :]]
        if rest and (rest[0] == member.parsed or rest[0] not in later):
            kept[member.value_start] = rest.pop(0)
    return kept, [(None, value) for value in rest]


def _appended(text: str, opening: int, member: str) -> str:
    """Add the member after any comment. It gets a trailing comma if the one before has one."""
    closing = _end_of(text, opening) - 1
    code, place = _uncommented(text)[:closing].rstrip(), len(text[:closing].rstrip())
    if code.endswith(","):
        return f"{text[:place]}{member},{text[place:]}"
    comma = "," if len(code) > opening + 1 else ""
    return text[: len(code)] + comma + text[len(code) : place] + member + text[place:]


def _removed(text: str, start: int, end: int) -> str:
    bare = _uncommented(text)
    start = len(text[:start].rstrip(" \t"))
    # Its line break goes too, unless a comment on the line above would then swallow what follows.
    follows_a_comment = len(bare[:start].rstrip()) < len(text[:start].rstrip())
    if text[start - 1] == "\n" and (not follows_a_comment or re.match(r",?[ \t]*\n", text[end:])):
        start -= 1
    if bare[end:].lstrip().startswith(","):
        comma = bare.index(",", end)
        return text[:start] + text[end:comma] + text[comma + 1 :]
    before = len(bare[:start].rstrip()) - 1
    kept = text[:before] + text[before + 1 : start] if bare[before] == "," else text[:start]
    return kept + text[end:]


def _members(text: str, opening: int) -> list[_Member]:
    strict, found, end = _strict(text), [], opening + 1
    lead = re.compile(rf"[\s,]*(?P<member>(?:(?P<key>{_STRING})\s*:\s*)?)(?=[^\s,\]}}])")
    while head := lead.match(strict, end):
        parsed, end = json.JSONDecoder().raw_decode(strict, head.end())
        key = head["key"] and json.loads(head["key"])
        found.append(_Member(key, parsed, head.start("member"), head.end(), end))
    return found


def _end_of(text: str, value_start: int) -> int:
    return json.JSONDecoder().raw_decode(_strict(text), value_start)[1]


def _indented(value: Any, depth: int) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False).replace("\n", "\n" + "  " * depth)


def _uncommented(text: str) -> str:
    return _blanked(text, r"//[^\n]*|/\*.*?\*/")


def _strict(text: str) -> str:
    return _blanked(_uncommented(text), r",(?=\s*[}\]])")


def _blanked(text: str, pattern: str) -> str:
    """Replace each match outside strings with spaces, so that every position is kept."""
    return re.sub(rf"(?s)({_STRING})|{pattern}", lambda m: m[1] or re.sub(r"\S", " ", m[0]), text)
