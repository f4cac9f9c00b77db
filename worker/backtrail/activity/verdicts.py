"""Whether a command passed, where a pipe or its client hides its status."""

import re
from typing import Literal

Verdict = Literal["passed", "failed", "unknown"]

# How runners sum up. That outranks whatever the tests themselves logged.
_FAILED = re.compile(
    r"(?m)^(?:=+| *Tests?(?: Files| Suites)?:?)? *(?:\d+ \w+, )*"
    r"[1-9]\d* (?:fail(?:ed|ing)?|errors?)\b"
    r"|^FAILED\b|^FAIL\b|^ *--- FAIL|^test result: FAILED|^# fail [1-9]|^Found [1-9]\d* error"
    r"|^npm (?:ERR!|error) |^make: \*\*\* |ld returned 1|ERROR task failed|exited with code [1-9]"
    r"|^[1-9]\d* issues:|^\u2716 \d+ problems? \([1-9]"
)
_PASSED = re.compile(
    r"(?m)^(?:=+| *Tests:?)? *\d+ pass(?:ed|ing)?\b|^OK(?: \(.*\))?$|^PASS$|^ok +\t|^# fail 0"
    r"|^test result: ok|^0 issues|^All checks passed|^Success: no issues"
)
_CRASHED = re.compile(
    r"(?m)^Traceback \(most recent|^error(?:\[\w+\])?: |^E   |^\w*Error\b.*: |^(?:ERROR|fatal): "
    r"|:\d+: (?:fatal )?error: |\berror TS\d+:|^thread .* panicked at|^panic: |^\S+\.go:\d+:\d+: "
    r"|: (?:command )?not found$|: command not found: |: no such file or directory: "
)
# It may end well, with none of its work done.
FOUND_NOTHING = re.compile(
    r"(?m)matched no packages|^(?:=+ )?no tests ran\b|^No tests? (?:files )?found"
)


def verdict_of(output: str, is_whole: bool) -> Verdict:
    """`is_whole` unless a filter may have dropped the end, where a failure would be told."""
    if _FAILED.search(output) or (_CRASHED.search(output) and not _PASSED.search(output)):
        return "failed"
    return "passed" if is_whole else "unknown"
