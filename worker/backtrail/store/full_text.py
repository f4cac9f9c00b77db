"""Finds the records that hold a phrase, and how prominently, without reading a whole index."""

import heapq
import json
import math
import sqlite3
import weakref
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

# So many records are about two weeks of heavy use.
LATEST_WORK = 20_000
# Between ids that are further apart, reading the records is quicker than walking the index.
FAR_APART = 100_000

# This is BM25 without its rarity, which FTS5 measures over all projects. Under huge weights a
# score is that rarity times 2.2, so dividing by it leaves about 1 for one mention in a usual text.
_PROMINENCE = "2.2 * bm25(records_fts, 1.0, 1.0, 1.0) / bm25(records_fts, 1e9, 1e9, 1e9)"


class Holder(NamedTuple):
    id: int
    kind: str
    at: float
    tokens: int


@dataclass(frozen=True)
class FilteredIndex:
    """The full-text index, limited to the records that pass some filters."""

    db: Database
    filters: Filters

    def newest_holding(self, match: str, limit: int) -> list[Holder]:
        """Ids mostly follow the time, but an import stores the latest work before the rest."""
        found = self._holding(match, limit, "desc", self._first_and_last)
        if len(found) == limit:
            sql = """select min(id), max(id) from (
                select id from records where at > ? order by at desc limit ?) where id < ?"""
            values = [min(holder.at for holder in found), LATEST_WORK, found[-1].id]
            if (overtaken := self.db.conn.execute(sql, values).fetchone())[0]:
                found += self._holding(match, limit, "desc", overtaken)
        return heapq.nlargest(limit, found, key=lambda holder: holder.at)

    def ids_of_page(self, match: str, size: int, oldest_first: bool) -> tuple[int, int]:
        """Return two ids, between which lie the first `size` holders by time.

        They are close together, because ids mostly follow the time.
        """
        some = self._holding(match, size, "asc" if oldest_first else "desc", self._first_and_last)
        if len(some) < size:
            return self._first_and_last
        times = [holder.at for holder in some]
        where, edge = ("at <= ?", max(times)) if oldest_first else ("at >= ?", min(times))
        sql = f"select min(id), max(id) from records where {where}"
        first, last = self.db.conn.execute(sql, [edge]).fetchone()
        return first, last

    def _holding(self, match: str, limit: int, order: str, ids: tuple[int, int]) -> list[Holder]:
        where, values = self.filters.sql()
        sql = f"""select r.id, r.kind, r.at, r.tokens from records_fts
            cross join records r on r.id = records_fts.rowid
            where records_fts match ? and records_fts.rowid between ? and ? and {where}
            order by records_fts.rowid {order} limit ?"""
        values = [self.narrowed(match), *ids, *values, limit]
        return list(map(Holder._make, self.db.conn.execute(sql, values)))

    def narrowed(self, match: str) -> str:
        """Add words to a match, by which the index itself skips other projects and kinds."""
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
        """The range of ids outside which no record is of the wanted session and time."""
        where, values = self.filters.sql_for_indexes()
        sql = f"select coalesce(min(id), 0), coalesce(max(id), 0) from records r where {where}"
        return self.db.conn.execute(sql, values).fetchone() if where else (0, 2**62)


def count_holding(db: Database, match: str) -> int:
    """Count the records of all projects that hold a phrase.

    From `WIDESPREAD` on, the number is estimated from how far back so many reach.
    """
    sql = """select count(*), min(rowid), (select max(id) from records) from (
        select rowid from records_fts where records_fts match ? order by rowid desc limit ?)"""
    number, oldest, last = db.conn.execute(sql, [match, WIDESPREAD]).fetchone()
    if number < WIDESPREAD:
        return int(number)
    share: float = number / (last - oldest + 1)
    return max(WIDESPREAD, math.ceil(share * projects.size(db, None)))


class RecordSubset:
    """Tells which of a few given records hold a phrase, and how prominently."""

    def __init__(self, db: Database, ids: list[int]) -> None:
        self._db, self.ids = db, ids

    def holding(self, match: str) -> set[int]:
        is_spread = bool(self.ids) and max(self.ids) - min(self.ids) > FAR_APART
        return set(self._scores("1", match, by_reading=is_spread))

    def prominence(self, match: str, is_widespread: bool = False) -> dict[int, float]:
        return self._scores(_PROMINENCE, match, by_reading=is_widespread)

    def _scores(self, score: str, match: str, by_reading: bool) -> dict[int, float]:
        if not self.ids:
            return {}
        # With the +, FTS5 reads the phrase's list once, and not once for each id.
        sql = f"""select rowid, {score} from records_fts where records_fts match ?
            and rowid between ? and ? and +rowid in (select value from json_each(?))"""
        values = [match, min(self.ids), max(self.ids), json.dumps(self.ids)]
        index = self._own_index if by_reading else self._db.conn
        return dict(index.execute(sql, values).fetchall())

    @cached_property
    def _own_index(self) -> sqlite3.Connection:
        """An index of these records alone, so that the size of the store does not matter."""
        index: sqlite3.Connection = type(self._db.conn)(":memory:", check_same_thread=False)
        weakref.finalize(self, index.close)
        index.execute("""create virtual table records_fts using fts5 (title, text, terms,
            content = '', tokenize = 'porter unicode61 remove_diacritics 2')""")
        sql = "select * from searched_records where id in (select value from json_each(?))"
        index.executemany(
            "insert into records_fts (rowid, title, text, terms) values (?, ?, ?, ?)",
            self._db.conn.execute(sql, [json.dumps(self.ids)]),
        )
        return index


def estimated_prominence(holders: list[Holder]) -> dict[int, float]:
    """Estimate the prominence in each record, as if it mentioned the phrase once."""
    usual = sum(holder.tokens for holder in holders) / (len(holders) or 1)
    return {holder.id: 2.2 / (1.3 + 0.9 * holder.tokens / usual) for holder in holders}
