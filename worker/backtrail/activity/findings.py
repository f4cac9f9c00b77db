"""What compilers and linters print: a place in a file, and what is wrong there."""

import re
from collections.abc import Iterator

from backtrail.activity.diagnostics import Diagnostic

_PATH = r"(?P<path>[\w./@+~\[\]-]+\.[a-zA-Z]\w{0,5})"
_ON_ONE_LINE = [
    re.compile(pattern)
    for pattern in (
        rf"(?:vet: )?{_PATH}:(?P<line>\d+)(?::\d+)?: (?:fatal )?error: (?P<message>.+)",
        rf"{_PATH}[:(](?P<line>\d+)[:,]\d+(?:\):| -) error (?P<message>TS\d+: .+)",
        rf"(?:vet: )?{_PATH}:(?P<line>\d+):\d+: (?!note:|warning:)(?P<message>.+)",
        rf"\[ERROR\] {_PATH}:\[(?P<line>\d+),\d+\] (?P<message>.+)",
        rf"{_PATH}:(?P<line>\d+): (?P<message>\w.+ \([a-z]\w+\))$",
    )
]
_ARROW = re.compile(rf"\s*--> {_PATH}:(?P<line>\d+)")  # rustc and ruff, below the message
_ABOVE_ARROW = re.compile(r"(?:error(?:\[\w+\])?: |[A-Z]+\d+ ).+")
_ESLINT = re.compile(r"\s+(?P<line>\d+):\d+ +error +(?P<message>.+?)(?: {2,}(?P<rule>\S+))?$")
_BIOME = re.compile(rf"{_PATH}(?::(?P<line>\d+):\d+)? (?P<rule>lint/\S+|assist/\S+|format) .*━")
_RULE = re.compile(
    r"^(?P<code>[A-Z]{1,4}\d{3,4}) "  # ruff and flake8
    r"|^(?:(?P<check>[\w-]+): )?.* \((?P<linter>(?!typecheck)[a-z][a-z\d_]{2,})\)$"  # golangci-lint
)
_QUOTED = re.compile(r"(?:\s*> )?\s*(\d+) [|│](.*)")


def findings_in(lines: list[str]) -> Iterator[Diagnostic]:
    file_above = ""
    for n, line in enumerate(lines):
        above, below = lines[max(n - 1, 0)], lines[n + 1 : n + 8]
        if found := next(filter(None, (pattern.match(line) for pattern in _ON_ONE_LINE)), None):
            yield _finding(found, found["message"], below)
        elif (found := _ARROW.match(line)) and _ABOVE_ARROW.match(above):
            yield _finding(found, above, below)
        elif found := _BIOME.match(line):
            said = next(filter(str.strip, below), "").strip()
            if said.startswith(("\u00d7", "\u2716")):  # an error, not a warning
                yield _finding(found, said[2:], below, found["rule"])
        elif re.fullmatch(_PATH, line):
            file_above = line
        elif file_above and (found := _ESLINT.match(line)):
            message, rule = found["message"], found["rule"] or ""
            yield Diagnostic(message, path=file_above, line=int(found["line"]), rule=rule)


def _finding(place: re.Match[str], message: str, below: list[str], rule: str = "") -> Diagnostic:
    number, message = int(place["line"] or 0), message.removesuffix(" (typecheck)")
    if message == "cannot find symbol":  # javac names it below
        message += next((f" '{line.split()[-1]}'" for line in below if "symbol: " in line), "")
    if not rule and (named := _RULE.match(message)):
        rule = " ".join(filter(None, [named["code"], named["linter"], named["check"]]))
    quoted = (m[2] for m in map(_QUOTED.match, below) if m and int(m[1]) == number)
    is_pointed_at = len(below) > 1 and below[1].strip() == "^"
    source = below[0] if is_pointed_at else next(quoted, "")
    return Diagnostic(message, source.strip(), place["path"], number, rule)
