"""Dates in filters. A day, a month or a year stands for the whole of it, in local time."""

import re
import time
from datetime import datetime, timedelta

from backtrail.base.errors import BadInput
from backtrail.launch import environment

_CALENDAR = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?")


def period(name: str, text: str, now: float) -> tuple[float, float]:
    """Return the first instant of a date, and the first one after it. Errors mention `name`."""
    start, end = _checked(name, text, now)
    return start.timestamp(), end.timestamp()


def instant(name: str, text: str, now: float) -> datetime:
    return _checked(name, text, now)[0]


def _checked(name: str, text: str, now: float) -> tuple[datetime, datetime]:
    try:
        start, end = _period(text.strip(), now)
        time.localtime(start.timestamp()), end.timestamp()  # or they are out of range
        return start, end
    except (ValueError, OverflowError, OSError):
        example = "2026-03-14, 2026-03-14T09:00 or yesterday"
        raise BadInput(f"{name} {text[:40]!r} is not a date; write it like {example}.") from None


def _period(text: str, now: float) -> tuple[datetime, datetime]:
    if match := _CALENDAR.fullmatch(text):
        year, month, day = (int(part or 1) for part in match.groups())
        start = datetime(year, month, day)
        if match[3]:
            return start, start + timedelta(days=1)
        months = year * 12 + month - 1 + (1 if match[2] else 12)
        return start, datetime(months // 12, months % 12 + 1, 1)
    if match := re.fullmatch(r"(\d{10})(\d{3})?(\.\d+)?", text):  # seconds or milliseconds
        moment = datetime.fromtimestamp(float(text) / (1000 if match[2] else 1))
    elif match := re.fullmatch(r"(\d\d?)([-/.])(\d\d?)[-/.](\d{4})(.*)", text):
        day, month = sorted((int(match[1]), int(match[3])), reverse=True)
        if match[2] == ".":  # whoever writes dots puts the day first
            day, month = int(match[1]), int(match[3])
        elif 12 >= day != month:
            raise ValueError  # 01/02/2026 is ambiguous
        return _period(f"{match[4]}-{month:02}-{day:02}{match[5]}", now)
    elif re.match(r"\d\d?[-/.]\d\d?[-/.]\d|\d{1,7}$|\W*$", text):
        raise ValueError
    else:
        try:
            # In a URL, an unescaped + before the offset arrives as a space.
            moment = datetime.fromisoformat(re.sub(r"(?<=:\d\d) (?=\d\d:\d\d$)", "+", text))
        except ValueError:
            if re.match(r"\d{4}-(?!0?[1-9]-|1[0-2]-)", text):
                raise  # dateparser would swap the month and the day
            moment = _in_words(text, now)
        if not re.search(r":|hour|minute|now|\d ?[ap]m|\dT\d", text):
            day_start = moment.replace(hour=0, minute=0, second=0, microsecond=0)
            return day_start, day_start + timedelta(days=1)
    return moment, moment + timedelta(microseconds=1)


def _in_words(text: str, now: float) -> datetime:
    environment.complete()
    import dateparser  # slow to import, and seldom needed

    parsed = dateparser.parse(
        text[:100],
        languages=["en"],
        settings={
            "PREFER_DATES_FROM": "past",
            "PREFER_DAY_OF_MONTH": "first",
            "RELATIVE_BASE": datetime.fromtimestamp(now),
        },
    )
    if not parsed:
        raise ValueError
    return parsed
