"""Secrets in prose: "the password for the staging db is …"."""

from __future__ import annotations

import re
from collections.abc import Iterator

from backtrail.privacy.names import Kind, Mention
from backtrail.privacy.values import Span, fits, is_code, value_at, whole_span

_LINK = re.compile(
    r"""[`'"*]{0,2}
        (?P<which> (?:[ ][\w@'\u2019`()/-][\w@'\u2019`()/.-]{0,40}(?<!\.)){0,8}? )
        (?: (?P<verb> (?:[ ](?:is|was|to|be|are|as)|['\u2019]s)
                      (?:[ ](?:now|still|just|set[ ]to))?:?
                      | ,[ ]it['\u2019]?s )
          | : | [ ][=\u2013\u2014-] ) [ \n]{1,2} (?:\*\*)?""",
    re.X,
)
_ROLE = re.compile(r" (?:as|is) (?:the|my|our|your|its) (?:[\w-]{1,20} ){0,3}$")
_WHICH = re.compile(r"$| (?:for|of|on|to|in|at|from|I|we|you|that|here|has|should|will|\()")
_CLASS_NAME = re.compile(r"[a-z\d][A-Z].*[a-z\d][A-Z]")
_SETTING_OR_PATH = re.compile(r"[\w-]{1,40}=[^=]|[\w-]+/[a-z_]+[/.]")
_SPACE = re.compile(r"\s")
_JOINED_WORDS = re.compile(r"[a-z]{3,}(?:[-_][a-z]{3,}){2,}")


def in_a_sentence(text: str, name: Mention) -> Iterator[Span]:
    if name.name.lower() in ("pass", "auth", "keys") or _CLASS_NAME.search(name.name):
        return  # seldom a secret in a sentence, and a class
    kind = min(name.kind, Kind.TOKEN)
    if text.startswith(" ", name.end) and name.kind > Kind.KEY:  # "with password hunter2"
        yield from _word(text, name.end + 1, kind if name.kind == Kind.PASSWORD else Kind.KEY)
    position = name.end
    for _ in range(2):  # "the password to the db is" has two links
        link = _LINK.match(text, position)
        if not link or (position == name.end and not _WHICH.match(link["which"])):
            break
        if link["verb"] or link["which"]:
            is_stated = name.kind == Kind.PASSWORD and "pass" in name.name.lower()
            yield from _word(text, link.end(), kind, is_stated and bool(link["verb"]))
        position = link.end() - 1
    if role := _ROLE.search(text, max(0, name.start - 80), name.start):  # "hunter2 as the password"
        words = text[max(0, name.start - 300) : role.start()]
        start = role.start() - len(_SPACE.split(words[::-1], maxsplit=1)[0])
        yield from _word(text, start, kind if name.kind == Kind.PASSWORD else Kind.KEY)


def _word(text: str, position: int, kind: Kind, is_stated: bool = False) -> Iterator[Span]:
    if not (value := value_at(text, position)):
        return
    if not value.is_quoted and value.text.endswith((".", ",", "?", "*")):
        value = value._replace(text=value.text.rstrip(".,?*"))
    if is_stated and (
        value.is_quoted or _JOINED_WORDS.fullmatch(value.text) or value.text.isdigit()
    ):
        kind = Kind.PASSWORD
    if fits(kind, value.text) and not (is_code(value.text) or _SETTING_OR_PATH.match(value.text)):
        yield whole_span(text, value)
