"""Estimates how long the rest of some work will take."""

from __future__ import annotations

from backtrail.base.text import count

# What was measured so many seconds of work ago counts half.
HALF_LIFE = 30


class Pace:
    def __init__(self) -> None:
        self._items = self._seconds = 0.0

    def note(self, items: int, seconds: float) -> None:
        kept = 0.5 ** (seconds / HALF_LIFE)
        self._items, self._seconds = self._items * kept + items, self._seconds * kept + seconds

    def seconds_for(self, items: int) -> int | None:
        """Return the estimate, or None until a second of work has been measured."""
        if not (items and self._items) or self._seconds < 1:
            return None
        return max(round(items * self._seconds / self._items), 1)


def with_time_left(progress: str, seconds: int | None) -> str:
    if not seconds:
        return progress
    left = count(seconds, "second") if seconds < 100 else count(round(seconds / 60), "minute")
    return f"{progress}, about {left} left"
