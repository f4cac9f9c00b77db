"""Text files as people save them: with a byte-order mark, in UTF-16, or with any line ending."""

import codecs
import io
from collections.abc import Callable, Iterator
from pathlib import Path

from backtrail.base.errors import BadInput

# The rest of a longer line is skipped.
LONGEST_LINE = 32 << 20


def numbered_lines(
    path: Path, advance: Callable[[int], None] = lambda size: None
) -> Iterator[tuple[int, str]]:
    """`advance` hears how many more of the file's bytes were read."""
    try:
        with path.open("rb") as raw:
            encoding = _encoding(raw.peek(4)[:4])
            errors = "surrogateescape" if encoding == "utf-8" else "replace"
            position = 0
            text = io.TextIOWrapper(raw, encoding, errors)
            for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), 1):
                rest = line
                while len(rest) == LONGEST_LINE and not rest.endswith("\n"):
                    rest = text.readline(LONGEST_LINE)
                yield number, _mended(line).lstrip("\ufeff")
                if raw.seekable() and number % 64 == 0:
                    advance(raw.tell() - position)
                    position = raw.tell()
            advance(max(path.stat().st_size - position, 0))
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None


def _encoding(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in start[:2]:
        return "utf-16-le" if start[0] else "utf-16-be"
    return "utf-8"


def _mended(line: str) -> str:
    """What is not UTF-8 was most likely saved on Windows."""
    try:
        line.encode()
    except UnicodeEncodeError:
        return line.encode(errors="surrogateescape").decode("cp1252", "replace")
    return line
