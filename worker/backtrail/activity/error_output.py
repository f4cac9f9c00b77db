"""The errors in a command's output, without what its runner says of them in the end."""

import re
from itertools import pairwise, takewhile

from backtrail.activity.diagnostics import Diagnostic
from backtrail.activity.findings import findings_in
from backtrail.activity.reports import reported_in
from backtrail.base.text import ERROR_LINE

MOST = 12

# The first of these that any line matches picks the lines that name the error.
_MESSAGES = [
    re.compile(pattern)
    for pattern in (
        r"^E {2,}(\w[\w.]*(?:Error|Exception|Exit|Warning)?: .*|assert .*|\w+Error|fixture .*)",
        r"^(?:FAILED|ERROR) \S+ - (.*)",
        r"^(?:Exception in thread \S+ |Uncaught )?"
        r"([\w.$]*(?:Error|Exception)\b(?: \[\w+\])?(?::.*)?)$",
        r"(undefined reference to .*|multiple definition of [^;]*|cannot find -l\w+)",
        r"(?:^|[:-] )(?:fatal )?((?:error|ERROR|fatal|panic)(?:\[\w+\]| TS\d+)?: .*|CONFLICT .*)",
        r"((?:[Uu]nknown|[Uu]nrecognized|[Ii]nvalid) (?:shorthand )?(?:flag|option|command)\b.*)",
    )
]
_PYTEST_FRAME = re.compile(r"\S+\.py:\d+:")
_LIBRARY = re.compile(r"/lib/python|site-packages|node_modules|^node:|<frozen")
_PANIC = re.compile(r"thread .* panicked at")
_FAILED_TEST = re.compile(
    r"\s*(?:--- FAIL: |\(fail\) |not ok \d+ - )(.+?)(?: [(\[][\d.]+m?s[)\]])?$"
)
_SUMMING_UP = re.compile(
    r"aborting due to|could not compile|ld returned|A complete log|[1-9]\d* (?:failed|errors?)\b"
    r"|test failed, to rerun|\] Error \d|^Exit code \d+$|subprocess-exited-with-error|^FAIL(?:\t|$)"
    r"|task failed$|exited with code|^exit status|ELIFECYCLE|[Cc]ommand failed"
    r"|did not complete successfully|Failed to execute goal|^husky - "
    r"|^\d+ issues:|^\* \w+: \d"
    r"|[Rr]ecipe .* failed|^npm (?:ERR!|error)(?: (?:code|path|errno|command|Lifecycle) .*)?$"
    r"|^[$>] \w"  # a runner's echo of what it runs
)
# Colours, and the name of the task, which some runners put before each line.
_DECORATION = re.compile(
    r"(?m)\x1b\[[\d;]*m|^\[[a-z][\w:-]*\] |^[@\w/-]+:[a-z][a-z:-]+: |^#\d+ \d+\.\d+ "
)
_LOGGED_BY_TEST = re.compile(r" +\w+_test\.go:\d+: (.+)")


def errors_in(output: str) -> list[Diagnostic]:
    lines = [line[:400].rstrip() for line in _DECORATION.sub("", output).split("\n")]
    found = list(findings_in(lines)) or list(reported_in(lines)) or _failed_tests(lines)
    found = found or [Diagnostic(text, _site(lines, n).strip()) for n, text in _messages(lines)]
    said = [line for line in lines if line.strip() and not _SUMMING_UP.search(line)]
    found = found or [Diagnostic(line.strip(), is_vague=len(said) > 3) for line in said[-1:]]
    return [error for error in dict.fromkeys(found) if error.message != "too many errors"][:MOST]


def _failed_tests(lines: list[str]) -> list[Diagnostic]:
    """Such a test may log anything. Why it failed is known only if it said just one thing."""
    found: list[Diagnostic] = []
    for n, line in enumerate(lines):
        if len(found) < MOST and (test := _FAILED_TEST.match(line)):
            below = list(takewhile(lambda text: text.startswith("    "), lines[n + 1 : n + 200]))
            said = [m[1] for m in map(_LOGGED_BY_TEST.match, below) if m]
            said += [text for text in lines[n + 1 : n + 2] if text.startswith("panic: ")]
            message = f"{test[1]} failed" + (f": {said[0]}" if len(said) == 1 else "")
            found.append(Diagnostic(message, is_vague=len(said) != 1))
    return found


def _messages(lines: list[str]) -> list[tuple[int, str]]:
    numbered = [(n, line) for n, line in enumerate(lines) if line and not _SUMMING_UP.search(line)]
    for pattern in _MESSAGES:
        if found := [(n, match[1]) for n, line in numbered if (match := pattern.search(line))]:
            if any("Traceback (most" in line for line in lines):
                return found[-1:]  # of a chain of exceptions, the one that ended the program
            if lines[found[0][0]].lower().startswith(("fatal: ", "error: ")):
                found = found[:1]  # git and pip go on with remarks that many errors share
            return [(n, message + _continuation(lines, n)) for n, message in found[:10]]
    if panics := [n + 1 for n, line in numbered if _PANIC.match(line) and n + 1 < len(lines)]:
        return [(n, " ".join(lines[n : n + 3]).partition("note: ")[0]) for n in panics]
    found = [(n, line) for n, line in numbered if ERROR_LINE.search(line)]
    return [(n, line.strip()) for n, line in found[:1] if re.search(r"[^\W\d]{3}", line)]


def _site(lines: list[str], position: int) -> str:
    for line in lines[position + 1 : position + 5]:  # compilers quote it below
        if quoted := re.match(r"\s*\d+ \|(.*)", line):
            return quoted[1]
    for line, under in pairwise(lines[position + 1 : position + 20]):  # Vitest, after a diff
        if (quoted := re.match(r" +\d+\|(.*)", line)) and re.match(r" +\| +\^", under):
            return quoted[1]
    # Above it, the innermost frame that is not a library's.
    for n in range(position - 1, max(position - 60, 0), -1):
        if lines[n].startswith("> "):  # pytest names the file below
            frame, source = next(filter(_PYTEST_FRAME.match, lines[n:]), ""), lines[n][1:]
        elif (
            lines[n].startswith("    ") and re.match(r'\s*File "|\S+:\d+: in ', lines[n - 1])
        ) or re.fullmatch(r"\S+:\d+", lines[n - 1]):
            frame, source = lines[n - 1], lines[n]
        elif re.match(r"___+ \w|Traceback", lines[n]):
            break
        else:
            continue
        if not _LIBRARY.search(frame):
            return source
    return ""


def _continuation(lines: list[str], position: int) -> str:
    rest = [line for line in lines[position + 1 : position + 4] if not line.startswith("    at ")]
    return " ".join(rest) if lines[position].endswith(":") else ""
