"""What Jest, Bun and RSpec print of a failed test: why, and the line that raised it."""

import re
from collections.abc import Iterator
from itertools import takewhile

from backtrail.activity.diagnostics import Diagnostic

LONGEST_REPORT = 30  # in lines

_JEST = re.compile(r"  ● (?!Console$)(.+)")
_BUN = re.compile(r"\(fail\) (.+?)(?: \[[\d.]+m?s\])?$")
_THROWN = re.compile(r"(?:error|\w*Error): (.+)")
_RSPEC = re.compile(r" +Failure/Error: (.+)")
_POINTED_AT = re.compile(r" +> +\d+ \|(.*)")


def reported_in(lines: list[str]) -> Iterator[Diagnostic]:
    thrown = ""  # Bun prints it above the test's name
    for n, line in enumerate(lines):
        if found := _THROWN.match(line):
            thrown = found[1]
        elif line.startswith("(pass) "):
            thrown = ""
        elif thrown and (test := _BUN.match(line)):
            yield Diagnostic(f"{test[1]} failed: {thrown}")
            thrown = ""
        elif (test := _JEST.match(line)) and (report := _report(lines, n, "  ● ")):
            source = next((m[1].strip() for m in map(_POINTED_AT.match, report) if m), "")
            said = report[0].strip()
            is_general = said.startswith(("expect(", "thrown: ", "Jest encountered"))
            yield Diagnostic(f"{test[1]} failed: {said}" if is_general else said, source)
        elif (found := _RSPEC.match(line)) and (report := _report(lines, n, "     # ")):
            yield Diagnostic(" ".join(map(str.strip, report[:2])), found[1])


def _report(lines: list[str], position: int, end: str) -> list[str]:
    below = filter(None, lines[position + 1 : position + LONGEST_REPORT])
    return list(takewhile(lambda line: line.startswith("  ") and not line.startswith(end), below))
