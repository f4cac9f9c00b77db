"""Numbers for the templates to draw."""

from datetime import date, timedelta


def days_until(last: date, number: int) -> list[str]:
    return [str(last - timedelta(back)) for back in reversed(range(number))]


def series(days: list[str], values: dict[str, int]) -> list[tuple[str, int]]:
    """Quiet days too."""
    return [(day, values.get(day, 0)) for day in days]
