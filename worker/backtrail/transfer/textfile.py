"""Text files as people save them: with a byte-order mark, in UTF-16, or with any line ending."""

import io
import json
from collections.abc import Callable, Iterator
from pathlib import Path

from backtrail.base.errors import BadInput
from backtrail.hosts.history import LONGEST_LINE, unpacked_lines

NOT_UNICODE = "it is not in UTF-8; save the file in that encoding."


def read_text(path: Path) -> str:
    """Read a file that a person wrote. It is refused if any of it would be garbled."""
    try:
        data = path.read_bytes()
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}, line {line}: {NOT_UNICODE}") from None


def lines_of(
    path: Path, advance: Callable[[int], None] = lambda size: None, errors: str = "replace"
) -> Iterator[tuple[int, str]]:
    """Yield each line with its number.

    `errors` is as for `open`, and `advance` is called with the number of bytes read since its last
    call.
    """
    if path.suffix == ".zst":
        yield from enumerate(unpacked_lines(path), 1)
        advance(path.stat().st_size)
        return
    try:
        with path.open("rb") as raw:
            text = io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), errors)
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
    except UnicodeDecodeError:
        raise BadInput(f"{path}: {NOT_UNICODE}") from None
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
