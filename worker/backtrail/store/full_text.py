"""The SQL behind ranking: which records hold a phrase, and what lies around them."""

import json
from dataclasses import dataclass

from backtrail.store.connection import Database
from backtrail.store.filters import Filters

# BM25 without its measure of rarity, which FTS5 takes over all projects. Under huge weights a
# score is that measure times 2.2, so dividing by it leaves about 1 for one mention in a usual text.
_PROMINENCE = "2.2 * bm25(records_fts, 1.0, 1.0, 1.0) / bm25(records_fts, 1e9, 1e9, 1e9)"


@dataclass(frozen=True)
class Matches:
    prominence: dict[int, float]  # by record
    are_all: bool
    are_only_calls: bool


def newest_holding(db: Database, phrase: str, filters: Filters, limit: int) -> Matches:
    where, values = filters.sql()
    sql = f"""select r.id, {_PROMINENCE}, r.kind from records_fts cross join records r
        on r.id = records_fts.rowid where records_fts match ? and {where}
        order by records_fts.rowid desc limit ?"""
    rows = db.conn.execute(sql, [phrase, *values, limit]).fetchall()
    prominence, are_all = {row[0]: row[1] for row in rows}, len(rows) < limit
    return Matches(prominence, are_all, are_all and all(row[2] == "tool" for row in rows))


def prominence_among(db: Database, phrase: str, ids: list[int]) -> dict[int, float]:
    # With the +, FTS5 reads the phrase's list once, and not once for each id.
    sql = f"""select rowid, {_PROMINENCE} from records_fts where records_fts match ?
        and rowid between ? and ? and +rowid in (select value from json_each(?))"""
    values = [phrase, min(ids), max(ids), json.dumps(ids)] if ids else None
    return dict(db.conn.execute(sql, values).fetchall()) if values else {}


def holding_among(db: Database, match: str, ids: list[int]) -> set[int]:
    sql = """select rowid from records_fts where records_fts match ?
        and rowid between ? and ? and +rowid in (select value from json_each(?))"""
    values = [match, min(ids, default=0), max(ids, default=0), json.dumps(ids)]
    return {row[0] for row in db.conn.execute(sql, values)}


def newest_ids(db: Database, match: str, filters: Filters, limit: int) -> list[int]:
    where, values = filters.sql()
    sql = f"""select r.id from records_fts cross join records r on r.id = records_fts.rowid
        where records_fts match ? and {where} order by records_fts.rowid desc limit ?"""
    return [row[0] for row in db.conn.execute(sql, [match, *values, limit])]


def count_holding(db: Database, phrase: str) -> int:
    """In all projects."""
    sql = "select count(*) from records_fts where records_fts match ?"
    return int(db.conn.execute(sql, [phrase]).fetchone()[0])
