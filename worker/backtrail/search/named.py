"""What a query names and need not be searched for: a time, a record or a session."""

import re
from dataclasses import dataclass
from datetime import date

from backtrail.base.errors import BadInput, NotFound
from backtrail.search.periods import period_in
from backtrail.store import record_lists, sessions
from backtrail.store.connection import Database
from backtrail.store.filters import Filters

_ONLY_IDS = re.compile(r"(?:m\d{1,18}\b[\s,]*)+")
# Among other words, "m1" and "m64" are more often a processor and a flag.
_ID_IN_TEXT = re.compile(r"(?<![\w./-])m(\d{3,18})(?![\w/-]|\.\w)")


@dataclass(frozen=True)
class NamedTime:
    rest: str  # the query without it
    span: tuple[float, float]
    has_records: bool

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
    return NamedTime(period.rest, span, bool(record_lists.by_time(db, project.within(*span), 1)))


def ids_in(query: str) -> list[int]:
    digits = re.findall(r"\d+", query) if _ONLY_IDS.fullmatch(query) else _ID_IN_TEXT.findall(query)
    return list(dict.fromkeys(map(int, digits)))


def session_in(db: Database, query: str) -> str | None:
    """If the query is nothing but a session's id, or its start."""
    keys = sessions.keys_like(db, query) if re.fullmatch(r"[0-9a-f]{8}[0-9a-f-]*", query) else []
    return keys[0] if len(keys) == 1 else None


def session_called(db: Database, start: str) -> str:
    keys = sessions.keys_like(db, start.strip())
    if not keys:
        raise NotFound(f"No session's id is, or begins with the eight characters, {start[:40]!r}.")
    if len(keys) > 1:
        raise BadInput(f"The session {start[:40]!r} could be {' or '.join(keys)}.")
    return keys[0]
