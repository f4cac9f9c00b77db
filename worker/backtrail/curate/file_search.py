"""Looks for a text in files, from a second process.

Closing the database's files in the worker would drop SQLite's locks on them.
"""

import json
import mmap
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

_PIECE = 1 << 22


def files_holding(paths: Iterable[Path], needles: list[str]) -> list[str]:
    """Return the paths of the files that hold any of the needles, in any ASCII letter case."""
    if not needles:
        return []
    request = json.dumps([[str(path) for path in paths if path.is_file()], needles])
    command = [sys.executable, "-I", "-S", __file__]
    done = subprocess.run(command, input=request.encode(), capture_output=True, check=True)
    return list(json.loads(done.stdout))


def _holds(path: str, needles: list[str]) -> bool:
    """Whether the file holds any of the needles.

    It is mapped, since Windows refuses to read the bytes that SQLite has locked.
    """
    wanted = [needle.encode(errors="replace").lower() for needle in needles]
    size = _PIECE + max(map(len, wanted))
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            pieces = (data[start : start + size].lower() for start in range(0, len(data), _PIECE))
            return any(needle in piece for piece in pieces for needle in wanted)
    except (OSError, ValueError):  # It is gone meanwhile, or empty.
        return False


if __name__ == "__main__":
    files, texts = json.load(sys.stdin)
    json.dump([file for file in files if _holds(file, texts)], sys.stdout)
