"""Text files as people save them: with a byte-order mark, in UTF-16, or with any line ending."""

import io
import json
from collections.abc import Callable, Iterator
from pathlib import Path

from backtrail.base.errors import BadInput

# The rest of a longer line is skipped.
LONGEST_LINE = 32 << 20


def numbered_lines(
    path: Path, advance: Callable[[int], None] = lambda size: None
) -> Iterator[tuple[int, str]]:
    """Bytes that are not text become U+FFFD. `advance` hears how many more bytes were read."""
    try:
        with path.open("rb") as raw:
            text = io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), "replace")
            position = 0
            for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), 1):
                rest = line
                while len(rest) == LONGEST_LINE and not rest.endswith("\n"):
                    rest = text.readline(LONGEST_LINE)
                yield number, line.lstrip("\ufeff")  # files that were joined keep their marks
                if raw.seekable() and number % 64 == 0:
                    advance(raw.tell() - position)
                    position = raw.tell()
            advance(max(path.stat().st_size - position, 0))
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
