"""Times that a query names, in English: "last week", "in March", "on 8 May 2023".

A general date parser would also read "may", "we" and "8080" as dates.
"""

import calendar
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from backtrail.store import record_lists
from backtrail.store.connection import Database
from backtrail.store.filters import Filters

YEARS_BACK = 10

_MONTHS = "january february march april may june july august september october november december"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday"
_NUMBERS = "a two three four five six seven eight nine ten"
_MONTH = "(?P<month>sept|" + "|".join(f"{m[:3]}(?:{m[3:]})?" for m in _MONTHS.split()) + r")\b\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_COUNT = rf"(?P<count>\d{{1,3}}|one|{_NUMBERS.replace(' ', '|')})"
_UNIT = "(?P<unit>day|week|month|year)"

Span = tuple[date, date]  # the first day, and the day after the last


@dataclass(frozen=True)
class Period:
    rest: str  # the query without it
    readings: list[tuple[float, float]]  # the latest first; "in March" has one for each year
    date: str | None  # as it was written, unless it depends on the day of asking


def period_in(query: str, today: date) -> Period | None:
    for pattern, read in _FORMS:
        for match in pattern.finditer(query):
            try:
                spans = read(match.groupdict(), today)
                readings = [(_midnight(start), _midnight(end)) for start, end in spans]
            except (ValueError, OverflowError):
                continue
            rest = f"{query[: match.start()]} {query[match.end() :]}".strip()
            written = re.sub(r"(?i)^(?:on|the|in|during|of|from) ", "", match[0])
            is_date = read is _on_the_calendar and re.search(r"\d", written)
            return Period(rest, readings, written if is_date else None)
    return None


def _on_the_calendar(parts: dict[str, str], today: date) -> list[Span]:
    name, day = parts.get("month", ""), parts.get("day")
    month = int(name) if name.isdecimal() else _position(_MONTHS, name) + 1
    years = (
        [int(parts["year"])] if parts.get("year") else [today.year - n for n in range(YEARS_BACK)]
    )
    if day:
        years = [year for year in years if (month, int(day)) != (2, 29) or calendar.isleap(year)]
    unit = "day" if day else "month" if name else "year"
    spans = [_whole(unit, date(year, month, int(day or 1)), 0) for year in years]
    return [span for span in spans if span[0] <= today or parts.get("year")]


def _relative(parts: dict[str, str], today: date) -> list[Span]:
    unit, said = parts["unit"].lower(), parts.get("count") or "1"
    number = (
        int(said) if said.isdecimal() else _position(_NUMBERS, said.lower().replace("one", "a")) + 1
    )
    which = (parts.get("which") or "ago").lower()
    if which == "this":
        return [_whole(unit, today, 0)]
    if which == "past" or (which == "last" and parts.get("count")):
        return [(_whole(unit, today, -number)[0], today + timedelta(1))]
    return [_whole(unit, today, -number)]


def _named_day(parts: dict[str, str], today: date) -> list[Span]:
    name = parts["name"].lower()
    if name in _DAYS.split():
        return [_whole("day", today, -((today.weekday() - _position(_DAYS, name) - 1) % 7 + 1))]
    return [_whole("day", today, -1 if name in ("yesterday", "last night") else 0)]


def _whole(unit: str, day: date, offset: int) -> Span:
    """Return the day, week, month or year that lies `offset` of them after that day's."""
    if unit in ("day", "week"):
        length = 7 if unit == "week" else 1
        start = day + timedelta(offset * length - day.weekday() % length)
        return start, start + timedelta(length)
    length = 12 if unit == "year" else 1
    first = ((day.year * 12 + day.month - 1) // length + offset) * length
    start, end = (date(months // 12, months % 12 + 1, 1) for months in (first, first + length))
    return start, end


def _position(names: str, start: str) -> int:
    return next(n for n, name in enumerate(names.split()) if name.startswith(start.lower()))


def _midnight(day: date) -> float:
    return datetime.combine(day, time()).timestamp()


_FORMS: list[tuple[re.Pattern[str], Callable[[dict[str, str], date], list[Span]]]] = [
    (re.compile(rf"(?<![\w/.-])(?:{pattern})(?![\w/-]|\.\w)", re.I), read)
    for pattern, read in (
        (rf"{_YEAR}-(?P<month>\d\d)(?:-(?P<day>\d\d))?", _on_the_calendar),
        (rf"{_DAY} (?:of )?{_MONTH},? {_YEAR}", _on_the_calendar),
        (rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?", _on_the_calendar),
        (rf"{_MONTH},? (?:of )?{_YEAR}", _on_the_calendar),
        (rf"(?:on|the) {_DAY} (?:of )?{_MONTH}", _on_the_calendar),
        # "2 may fail" is no date.
        (rf"{_DAY} (?:of )?(?!(?-i:may|mar|dec|oct) \w){_MONTH}", _on_the_calendar),
        (rf"(?:in|during|last|early|late|mid|of|from)[ -]{_MONTH}", _on_the_calendar),
        (rf"(?:in|during) {_YEAR}", _on_the_calendar),
        (rf"{_COUNT} {_UNIT}s? ago", _relative),
        (rf"(?P<which>last|past|this) (?:{_COUNT} )?{_UNIT}s?", _relative),
        (rf"(?:last|on) (?P<name>{_DAYS.replace(' ', '|')})", _named_day),
        (r"(?P<name>yesterday|last night|today|this morning)(?:'s)?", _named_day),
    )
]


@dataclass(frozen=True)
class NamedTime:
    rest: str  # the query without it
    span: tuple[float, float]
    has_records: bool
    phrase: str | None  # in which a record would name it, unless it is relative

    @property
    def nothing_recorded(self) -> str:
        first, last = date.fromtimestamp(self.span[0]), date.fromtimestamp(self.span[1] - 1)
        days = f"on {first}" if first == last else f"from {first} to {last}"
        return f"Nothing was recorded {days}."


def time_in(db: Database, query: str, filters: Filters) -> NamedTime | None:
    """Return the time that the query names, or None.

    A date without a year is the last such one up to the project's latest record.
    """
    today = date.fromtimestamp(filters.as_of - 1) if filters.as_of else db.clock.today()
    if '"' in query or not (period := period_in(query, today)):
        return None
    project = Filters(filters.project_id, events_only=True)
    latest = max((heading.at for heading in record_lists.by_time(db, project, limit=1)), default=0)
    span = next((one for one in period.readings if one[0] <= latest), period.readings[0])
    has_records = bool(record_lists.by_time(db, project.within(*span), limit=1))
    return NamedTime(period.rest, span, has_records, period.date and f'"{period.date}"')
