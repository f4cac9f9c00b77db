"""One thing that a tool complained of, and what makes two of them the same error."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from backtrail.base.system import slashed

# These are about the machine or a name that is missing, so the line that hit them does not matter.
_ANYWHERE = re.compile(
    r"(?i)no module named|cannot import|cannot find (?:module|package)|no such file|not found"
    r"|refused|denied|already in use|is not defined|undeclared|no such (?:table|column)"
    r"|^undefined: "
)
_VARYING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:[\d.]+Z?)?|\b\d\d:\d\d:\d\d[.\d]*", ""),
        (r"\b0x[0-9a-f]+|\b(?=[a-f]*\d)[0-9a-f]{7,}(?:-[0-9a-f]{4,}){0,4}\b", ""),
        (r"(?<![\w.@~-])[\w.@~-]*(?:/[\w.@+-]+)*/(?=[\w.])", ""),  # folders
        (r"[\w.-]+\.\w{1,4}(?:: ?(?:line )?\d+){1,2}|\b(?:line|column|char|position|pid) \d+", ""),
        (r"\b\d{1,3}(?:\.\d{1,3}){3}\b|:[3-6]\d{4}\b", ""),  # hosts, and ports that change
        (r"\b\d+(?:\.\d+)? ?m?s\b|\btmp\w{6,}", ""),
        (r"(imported from|from '\w+') .*|; did you mean .*|\. did you mean.*", ""),
        (r"[\u2018\u2019`\"]", "'"),
        (r"\s+", " "),
    )
]


_NAME = re.compile(r"['\"`\u2018]([\w./@-]{2,})['\"`\u2019]|^(?:undefined: |name )([\w.]+)")


class Fingerprint(NamedTuple):
    """Hashes of the message, and of the line of source that raised it, if that matters."""

    message: str
    site: str


@dataclass(frozen=True)
class Diagnostic:
    message: str
    source: str = ""  # the line of code, if the tool quotes it
    path: str = ""
    line: int = 0
    rule: str = ""  # a linter's, whose findings are mended alike wherever they are
    is_vague: bool = False  # the same words may have any cause

    @cached_property
    def fingerprint(self) -> Fingerprint:
        if self.rule:
            return Fingerprint(_hashed(self.rule), "")
        site = "" if _ANYWHERE.search(self.message) else "".join(self.source.split())
        return Fingerprint(_hashed(_plain(self.message)), _hashed(site))

    @property
    def names(self) -> list[str]:
        """What it says is missing or wrong."""
        return [quoted or bare for quoted, bare in _NAME.findall(self.message)]

    def is_like(self, other: "Diagnostic") -> bool:
        mine, theirs = self.fingerprint, other.fingerprint
        sites = {mine.site, theirs.site} - {""}
        return mine.message == theirs.message and len(sites) < 2

    def is_in(self, path: str) -> bool:
        """A tool may give its paths from any folder."""
        mine, theirs = f"/{slashed(self.path).removeprefix('./')}", f"/{path}"
        return bool(self.path) and (mine.endswith(theirs) or theirs.endswith(mine))


def _plain(message: str) -> str:
    message = message.lower()
    for pattern, replacement in _VARYING:
        message = pattern.sub(replacement, message)
    return message.strip()


def _hashed(text: str) -> str:
    return text and hashlib.sha256(text.encode()).hexdigest()[:16]
