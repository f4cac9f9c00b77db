"""The time that a query names, as it applies to a project."""

from dataclasses import dataclass
from datetime import date

from backtrail.search.periods import period_in
from backtrail.store import record_lists
from backtrail.store.connection import Database
from backtrail.store.filters import Filters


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
    """Without a year, it is the last such time before the project's latest record."""
    today = date.fromtimestamp(filters.as_of - 1) if filters.as_of else db.clock.today()
    if '"' in query or not (period := period_in(query, today)):
        return None
    project = Filters(filters.project_id, events_only=True)
    latest = max((heading.at for heading in record_lists.by_time(db, project, limit=1)), default=0)
    span = next((one for one in period.readings if one[0] <= latest), period.readings[0])
    has_records = bool(record_lists.by_time(db, project.within(*span), limit=1))
    return NamedTime(period.rest, span, has_records, period.date and f'"{period.date}"')
