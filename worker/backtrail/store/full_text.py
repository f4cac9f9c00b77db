"""Finding the records that hold a phrase, without reading all of a large index."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from backtrail.store import projects
from backtrail.store.connection import Database
from backtrail.store.filters import Filters

# To score even one record, FTS5 reads all that hold the phrase. From so many on, that is too slow.
WIDESPREAD = 5_000

# The view `searched_records` adds words to each record: its project's id, and that id with its kind
# and with its type. This private character begins them, so that nobody types one.
_MARK = "\ue000"


class Holder(NamedTuple):
    id: int
    kind: str
    at: float
    tokens: int


@dataclass(frozen=True)
class Filtered:
    """The records that pass some filters."""

    db: Database
    filters: Filters

    def newest_holding(self, match: str, limit: int) -> list[Holder]:
        return self._holding(match, limit, "desc")

    def ids_of_page(self, match: str, size: int, oldest_first: bool) -> tuple[int, int]:
        """Between these ids lie the first so many holders by time. Ids mostly follow the time."""
        some = self._holding(match, size, "asc" if oldest_first else "desc")
        if len(some) < size:
            return self._first_and_last
        times = [holder.at for holder in some]
        where, edge = ("at <= ?", max(times)) if oldest_first else ("at >= ?", min(times))
        sql = f"select min(id), max(id) from records where {where}"
        first, last = self.db.conn.execute(sql, [edge]).fetchone()
        return first, last

    def _holding(self, match: str, limit: int, order: str) -> list[Holder]:
        where, values = self.filters.sql()
        sql = f"""select r.id, r.kind, r.at, r.tokens from records_fts
            cross join records r on r.id = records_fts.rowid
            where records_fts match ? and records_fts.rowid between ? and ? and {where}
            order by records_fts.rowid {order} limit ?"""
        values = [self.narrowed(match), *self._first_and_last, *values, limit]
        return list(map(Holder._make, self.db.conn.execute(sql, values)))

    def narrowed(self, match: str) -> str:
        """Lets the index skip other projects and kinds, so that no row of theirs is read."""
        return " AND ".join(f"({choice})" for choice in (match, *self._marks))

    @cached_property
    def _marks(self) -> list[str]:
        project_id, wanted = self.filters.project_id, self.filters.labels
        if not wanted and projects.size(self.db, project_id) * 2 >= projects.size(self.db, None):
            return []  # there is less to skip than that would cost
        owners = [0, *(projects.ids(self.db) if project_id is None else [project_id])]
        return [
            " OR ".join(f"{_MARK}{owner}{label}" for owner in owners for label in labels)
            for labels in wanted or [{""}]
        ]

    @cached_property
    def _first_and_last(self) -> tuple[int, int]:
        """The same for other sessions and times."""
        where, values = self.filters.sql_for_indexes()
        sql = f"select coalesce(min(id), 0), coalesce(max(id), 0) from records r where {where}"
        return self.db.conn.execute(sql, values).fetchone() if where else (0, 2**62)


def count_holding(db: Database, match: str) -> int:
    """In all projects. From `WIDESPREAD` on, it is judged by how far back so many reach."""
    sql = """select count(*), min(rowid), (select max(id) from records) from (
        select rowid from records_fts where records_fts match ? order by rowid desc limit ?)"""
    number, oldest, last = db.conn.execute(sql, [match, WIDESPREAD]).fetchone()
    if number < WIDESPREAD:
        return int(number)
    share: float = number / (last - oldest + 1)
    return max(WIDESPREAD, math.ceil(share * projects.size(db, None)))
