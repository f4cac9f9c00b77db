"""Files that may be packed with Zstandard, as Codex packs its older transcripts."""

import sys
from collections.abc import Iterator
from pathlib import Path

from backtrail.base.errors import BadInput

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def unpacked_lines(path: Path) -> Iterator[str]:
    try:
        with zstd.open(path, "rt", encoding="utf-8", errors="replace") as file:
            yield from file
    except (zstd.ZstdError, EOFError, OSError) as error:
        raise BadInput(f"{path} cannot be unpacked: {error}") from None
