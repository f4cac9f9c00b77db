"""Whether a command passed, where a pipe or its client hides its status."""

import functools
import re
from typing import Literal

Verdict = Literal["passed", "failed", "unknown"]

# How runners sum up. That outranks whatever the tests themselves logged.
_FAILED = re.compile(
    r"(?m)^(?:=+| *Tests?(?: Files| Suites)?:?)? *(?:\d+ \w+, )*"
    r"[1-9]\d* (?:fail(?:ed|ing)?|errors?)\b(?! (?!in |during |generated|found|and )[a-z])"
    r"|^FAILED\b|^FAIL\b|^ *--- FAIL|^test result: FAILED|^# fail [1-9]"
    r"|^Found [1-9]\d* error(?!.* 0 remaining)"
    r"|^npm (?:ERR!|error) |^make(?:\[\d+\])?: \*\*\* "
    r"|ld returned 1|ERROR task failed|exited with code [1-9]"
    r"|^[1-9]\d* issues:|^\u2716 \d+ problems? \([1-9]"
    r"|^\d+ (?:examples?|runs|tests), .*\b[1-9]\d* (?:failure|error)"
    r"|, [1-9]\d* offenses? detected$"
    r"|^(?:\[INFO\] )?BUILD FAIL|^\[ERROR\] Failed to execute goal|^ +Summary \[.*, [1-9]\d* failed"
    r"|ELIFECYCLE|ERR_PNPM_|^error Command failed"
    r"|ERROR +run failed|^ERROR: failed to (?:solve|build)"
    r"|^\d+ files? would be reformatted|^\[warn\] Code style issues|\.\.\.Failed$"
    r"|^\S+:\d+: error: .*  \[[a-z-]+\]$"
)
_PASSED = re.compile(
    r"(?m)^(?:=+| *Tests:?)? *(?:\d+ (?:skipped|todo), )*\d+ pass(?:ed|ing)?\b"
    r"|^OK(?: \(.*\))?$|^PASS$|^ok +\t|^# fail 0"
    r"|^test result: ok|^0 issues|^All checks passed|^Success: no issues"
    r"|^\d+ (?:examples?|runs|tests), .*\b0 failures|^(?:\[INFO\] )?BUILD SUCCESS"
)
_CRASHED = re.compile(
    r"(?m)^Traceback \(most recent|^error(?:\[\w+\])?: |^E   |^\w*Error\b.*: |^(?:ERROR|fatal): "
    r"|:\d+: (?:fatal )?error: |\berror TS\d+:|^thread .* panicked at|^panic: |^\S+\.go:\d+:\d+: "
    r"|: (?:command )?not found$|: command not found: |: no such file or directory: "
    r"|^Exception in thread |^\S+:\d+:in .*Error\)$|^  \u00d7 (?:No solution|Failed to)"
)
# It may end well, with none of its work done.
_FOUND_NOTHING = re.compile(
    r"(?m)matched no packages|^(?:=+ )?no tests ran\b|^No tests? (?:files )?found"
)


def found_nothing(output: str) -> bool:
    """In a workspace, one package may have no tests while the others pass."""
    return bool(_FOUND_NOTHING.search(output)) and not _PASSED.search(output)


@functools.lru_cache(128)  # each step of distilling asks again
def verdict_of(output: str, is_whole: bool) -> Verdict:
    """`is_whole` unless a filter may have dropped the end, where a failure would be told."""
    if _FAILED.search(output) or (_CRASHED.search(output) and not _PASSED.search(output)):
        return "failed"
    return "passed" if is_whole else "unknown"
