"""Sets or removes one member of JSON with comments, and leaves every other character as it is."""

import json
import re
from dataclasses import dataclass
from typing import Any

_STRING = r'"(?:[^"\\\n]|\\.)*"'


@dataclass(frozen=True)
class _Member:
    start: int
    value: int
    end: int


def loads(text: str) -> dict[str, Any]:
    value = json.loads(_strict(text) if _uncommented(text).strip() else "{}")
    if not isinstance(value, dict):
        raise ValueError("it must hold one JSON object")
    return value


def with_member(text: str, section: str, name: str, value: Any) -> str:
    current = loads(text).get(section, {})
    if not isinstance(current, dict):
        raise ValueError(f"{section} is not an object")
    if current.get(name) == value:
        return text
    text = text if _uncommented(text).strip() else text + "{\n}\n"
    top = _uncommented(text).index("{")
    if not (outer := _members(text, top).get(section)):
        return _inserted(text, top, section, {name: value}, 1)
    if old := _members(text, outer.value).get(name):
        return text[: old.value] + _indented(value, 2) + text[old.end :]
    return _inserted(text, outer.value, name, value, 2)


def without_member(text: str, section: str, name: str) -> str:
    """A section that holds nothing else, not even a comment, goes too, and so does such a file."""
    current = loads(text).get(section)
    if not isinstance(current, dict) or name not in current:
        return text
    top = _uncommented(text).index("{")
    text = _removed(text, _members(text, _members(text, top)[section].value)[name])
    outer = _members(text, top)[section]
    if not text[outer.value + 1 : outer.end - 1].strip():
        text = _removed(text, outer)
    return "" if text == "{\n}\n" else text


def _inserted(text: str, brace: int, name: str, value: Any, depth: int) -> str:
    member = f"\n{'  ' * depth}{json.dumps(name)}: {_indented(value, depth)}"
    comma = "," if _members(text, brace) else ""
    return text[: brace + 1] + member + comma + text[brace + 1 :]


def _removed(text: str, member: _Member) -> str:
    bare = _uncommented(text)
    start = member.start - len(re.search(r"\n?[ \t]*\Z", text[: member.start])[0])  # type: ignore[index]
    if bare[member.end :].lstrip().startswith(","):
        comma = bare.index(",", member.end)
        return text[:start] + text[member.end : comma] + text[comma + 1 :]
    before = len(bare[:start].rstrip()) - 1
    kept = text[:before] + text[before + 1 : start] if bare[before] == "," else text[:start]
    return kept + text[member.end :]


def _members(text: str, brace: int) -> dict[str, _Member]:
    strict, decoder, found, position = _strict(text), json.JSONDecoder(), {}, brace + 1
    while key := re.compile(rf"[\s,]*({_STRING})\s*:\s*").match(strict, position):
        position = decoder.raw_decode(strict, key.end())[1]
        found[json.loads(key[1])] = _Member(key.start(1), key.end(), position)
    return found


def _indented(value: Any, depth: int) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False).replace("\n", "\n" + "  " * depth)


def _uncommented(text: str) -> str:
    return _blanked(text, r"//[^\n]*|/\*.*?\*/")


def _strict(text: str) -> str:
    return _blanked(_uncommented(text), r",(?=\s*[}\]])")


def _blanked(text: str, pattern: str) -> str:
    """Outside strings, and with every position kept."""
    return re.sub(rf"(?s)({_STRING})|{pattern}", lambda m: m[1] or re.sub(r"\S", " ", m[0]), text)
