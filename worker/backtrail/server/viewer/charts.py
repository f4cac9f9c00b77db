"""Numbers for the templates to draw."""

from datetime import date, timedelta
from typing import NamedTuple

MOST_COLUMNS = 90


class Column(NamedTuple):
    first: date
    last: date
    value: int


def columns(first: date, last: date, by_day: dict[str, int]) -> list[Column]:
    """Return a column for each day, quiet ones too. A long time gets one for a week or more."""
    days = [last - timedelta(back) for back in range((last - first).days + 1)]
    width = next((n for n in (1, 7) if len(days) <= n * MOST_COLUMNS), 28)
    width *= len(days) // (width * MOST_COLUMNS + 1) + 1
    spans = (days[start : start + width] for start in range(0, len(days), width))
    found = [Column(s[-1], s[0], sum(by_day.get(str(day), 0) for day in s)) for s in spans]
    return found[::-1]
