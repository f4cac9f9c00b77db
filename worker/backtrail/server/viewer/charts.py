"""Numbers for the templates to draw."""

from collections import Counter
from collections.abc import Mapping
from datetime import date, timedelta
from itertools import count
from typing import NamedTuple

MOST_COLUMNS = 90
MOST_WEEKS = 16


class Column(NamedTuple):
    first: date
    last: date
    value: int
    remark: str = ""


def columns(first: date, last: date, by_day: dict[str, int]) -> list[Column]:
    """Return a column for each day, quiet ones too. A long time gets one for a week or more."""
    days = [last - timedelta(back) for back in range((last - first).days + 1)]
    width = next((n for n in (1, 7) if len(days) <= n * MOST_COLUMNS), 28)
    width *= len(days) // (width * MOST_COLUMNS + 1) + 1
    spans = (days[start : start + width] for start in range(0, len(days), width))
    found = [Column(s[-1], s[0], sum(by_day.get(str(day), 0) for day in s)) for s in spans]
    return found[::-1]


def weekly_rates(repeats: Mapping[date, int], messages: Mapping[date, int]) -> list[Column]:
    """Return the repeats in 100 messages, for each of the latest weeks that had messages."""
    repeated, typed, found = _by_monday(repeats), _by_monday(messages), []
    for monday in sorted(typed)[-MOST_WEEKS:]:
        rate = round(100 * repeated[monday] / typed[monday])
        remark = f"{repeated[monday]:,} of {typed[monday]:,}"
        found.append(Column(monday, monday + timedelta(6), rate, remark))
    return found


def _by_monday(by_day: Mapping[date, int]) -> Counter[date]:
    weeks = Counter[date]()
    for day, number in by_day.items():
        weeks[day - timedelta(day.weekday())] += number
    return weeks


def top_of_scale(highest: int) -> int:
    """Return a round number, no lower than this one, whose half is whole too."""
    candidates = (step * 10**power for power in count() for step in (2, 4, 6, 10))
    return int(next(top for top in candidates if top >= highest))
