"""How far an erasing has come."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

# Rewriting so much of a file takes about as long as removing one record from it.
BYTES_PER_RECORD = 8_000


class Progress:
    """Each file has its records removed, and is then rewritten."""

    def __init__(self, records: int, files: list[Path]) -> None:
        self._records = records
        self._work = {file: records + file.stat().st_size / BYTES_PER_RECORD for file in files}
        self._done = dict.fromkeys(files, 0.0)
        self._began = self._noted_at = time.monotonic()

    def removing(self, file: Path) -> Callable[[float], None]:
        """To be called with the share of the records that is gone."""
        return lambda share: self._note(file, share * self._records)

    def rewritten(self, file: Path) -> None:
        self._note(file, self._work.get(file, 0))

    def to_json(self) -> dict[str, Any]:
        share = sum(self._done.values()) / (sum(self._work.values()) or 1)
        end = self._began + (self._noted_at - self._began) / share if share else None
        return {"share": share, "seconds_left": end and max(round(end - time.monotonic()), 1)}

    def _note(self, file: Path, done: float) -> None:
        if file in self._done:  # and is not a backup that was made meanwhile
            self._done[file], self._noted_at = done, time.monotonic()
