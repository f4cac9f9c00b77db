"""How far an import is. It runs in a process of its own, so it tells the worker through a file."""

import time
from contextlib import suppress

from backtrail.base.files import write_file
from backtrail.base.home import Home
from backtrail.base.pace import Pace, with_time_left
from backtrail.base.system.locks import is_locked
from backtrail.transfer.incoming import Advance


class NotedStage:
    """One stage of an import, which passes its progress on and notes it once a second."""

    def __init__(self, home: Home, title: str, total: int, advance: Advance) -> None:
        self._home, self._title, self._total, self._advance = home, title, total, advance
        self._pace, self._done, self._noted = Pace(), 0, 0
        self._note()

    def advance(self, amount: int) -> None:
        self._advance(amount)
        self._done = min(self._done + amount, self._total)
        if (seconds := time.monotonic() - self._noted_at) >= 1:
            self._pace.note(self._done - self._noted, seconds)
            self._note()

    def _note(self) -> None:
        self._noted, self._noted_at = self._done, time.monotonic()
        line = f"{self._title}, {self._done / max(self._total, 1):.0%} done"
        left = self._pace.seconds_for(self._total - self._done)
        with suppress(OSError):  # A full disk is the store's to report.
            write_file(self._home.import_progress, with_time_left(line, left))


def of_import(home: Home) -> str | None:
    """Return a line on the import that is under way, or None if there is none."""
    with suppress(OSError):
        line = home.import_progress.read_text(encoding="utf-8")
        return line if is_locked(home.importing) else None
    return None
