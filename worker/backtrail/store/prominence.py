"""Which of a few given records hold a phrase, and how prominently."""

import json
import sqlite3
import weakref
from functools import cached_property

from backtrail.store.connection import Database
from backtrail.store.full_text import Holder

# Between ids that are further apart, reading the records is quicker than walking the index.
FAR_APART = 100_000

# BM25 without its measure of rarity, which FTS5 takes over all projects. Under huge weights a
# score is that measure times 2.2, so dividing by it leaves about 1 for one mention in a usual text.
_PROMINENCE = "2.2 * bm25(records_fts, 1.0, 1.0, 1.0) / bm25(records_fts, 1e9, 1e9, 1e9)"


class Few:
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
        """Of these records alone, so that the size of the store does not matter."""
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


def guessed(holders: list[Holder]) -> dict[int, float]:
    """The prominence of one mention in each."""
    usual = sum(holder.tokens for holder in holders) / (len(holders) or 1)
    return {holder.id: 2.2 / (1.3 + 0.9 * holder.tokens / usual) for holder in holders}
