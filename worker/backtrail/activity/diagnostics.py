"""What makes two failures the same error, wherever and whenever they happen."""

import hashlib
import re
from typing import NamedTuple

from backtrail.base.text import ERROR_LINE

MOST_SIGNS = 3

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
    )
]
_PYTEST_FRAME = re.compile(r"\S+\.py:\d+:")
_FRAME = re.compile(r'\s*File "|\S+:\d+(?:: in |$)')  # Python, pytest and Node quote it next
_LIBRARY = re.compile(r"/lib/python|site-packages|node_modules|^node:|<frozen")
_PANIC = re.compile(r"thread .* panicked at")
_SUMMING_UP = re.compile(
    r"aborting due to|could not compile|ld returned|A complete log|[1-9]\d* (?:failed|errors?)\b"
    r"|test failed, to rerun|\] Error \d|^Exit code \d+$|subprocess-exited-with-error"
)
# These are about the machine or a name that is missing, so the line that hit them does not matter.
_ANYWHERE = re.compile(
    r"(?i)no module named|cannot import|cannot find (?:module|package)|no such file|not found"
    r"|refused|denied|already in use|is not defined|undeclared|no such (?:table|column)"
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


class Fingerprint(NamedTuple):
    """Hashes of the message, and of the line of source that raised it, if that is known."""

    message: str
    site: str


def fingerprints_of(output: str) -> list[Fingerprint]:
    lines = [line[:400].rstrip() for line in output.split("\n")]
    signs = []
    for position, message in _messages(lines):
        site = "" if _ANYWHERE.search(message) else _site(lines, position)
        signs.append(Fingerprint(_hashed(_plain(message)), _hashed("".join(site.split()))))
    return list(dict.fromkeys(signs))[:MOST_SIGNS]


def telling_line(output: str) -> str:
    found = _messages([line[:400].rstrip() for line in output.split("\n")])
    return found[0][1] if found else ""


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
    found = [(n, line) for n, line in numbered if ERROR_LINE.search(line)] or numbered[-1:]
    return [(n, line.strip()) for n, line in found[:1] if re.search(r"[^\W\d]{3}", line)]


def _site(lines: list[str], position: int) -> str:
    for line in lines[position + 1 : position + 5]:  # compilers quote it below
        if quoted := re.match(r"\s*\d+ \|(.*)", line):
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


def _plain(message: str) -> str:
    message = message.lower()
    for pattern, replacement in _VARYING:
        message = pattern.sub(replacement, message)
    return message.strip()


def _hashed(text: str) -> str:
    return text and hashlib.sha256(text.encode()).hexdigest()[:16]
