"""The SQL behind ranking: which records hold a phrase, and what lies around them."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from sqlite_utils import Database

from backtrail.store.finding import Filters

# BM25 without its measure of rarity, which FTS5 takes over all projects. Under huge weights a
# score is that measure times 2.2, so dividing by it leaves about 1 for one mention in a usual text.
_PROMINENCE = "2.2 * bm25(records_fts, 1.0, 1.0, 1.0) / bm25(records_fts, 1e9, 1e9, 1e9)"


class Placed(NamedTuple):
    id: int
    kind: str
    at: float
    tokens: int
    session_id: int | None
    asks: bool
    is_routine: bool
    approved: bool
    uses: int
    before: int | None  # its neighbours in the session
    after: int | None


@dataclass(frozen=True)
class Matches:
    prominence: dict[int, float]  # by record
    are_all: bool


def newest_holding(db: Database, phrase: str, filters: Filters, limit: int) -> Matches:
    where, values = filters.sql()
    sql = f"""select r.id, {_PROMINENCE} from records_fts cross join records r
        on r.id = records_fts.rowid where records_fts match ? and {where}
        order by records_fts.rowid desc limit ?"""
    rows = db.conn.execute(sql, [phrase, *values, limit]).fetchall()
    return Matches(dict(rows), len(rows) < limit)


def prominence_among(db: Database, phrase: str, ids: list[int]) -> dict[int, float]:
    # With the +, FTS5 reads the phrase's list once, and not once for each id.
    sql = f"""select rowid, {_PROMINENCE} from records_fts where records_fts match ?
        and rowid between ? and ? and +rowid in (select value from json_each(?))"""
    values = [phrase, min(ids), max(ids), json.dumps(ids)] if ids else None
    return dict(db.conn.execute(sql, values).fetchall()) if values else {}


def newest_ids(db: Database, match: str, filters: Filters, limit: int) -> list[int]:
    where, values = filters.sql()
    sql = f"""select r.id from records_fts cross join records r on r.id = records_fts.rowid
        where records_fts match ? and {where} order by records_fts.rowid desc limit ?"""
    return [row[0] for row in db.conn.execute(sql, [match, *values, limit])]


def count_holding(db: Database, phrase: str) -> int:
    """In all projects."""
    sql = "select count(*) from records_fts where records_fts match ?"
    return int(db.conn.execute(sql, [phrase]).fetchone()[0])


def size(db: Database, project_id: int | None) -> int:
    sql = "select total(records) from shelves where ?1 is null or id in (?1, 0)"
    return int(db.conn.execute(sql, [project_id]).fetchone()[0])


def placed(db: Database, ids: list[int], filters: Filters) -> list[Placed]:
    """Those that pass the filters."""
    where, values = filters.sql()
    sql = f"""select r.id, r.kind, r.at, r.tokens, r.session_id,
        case when r.kind in ('prompt', 'reply') then substr(r.text, -100) glob '*[?\uff1f]*' end,
        r.type = 'change' and r.kind = 'observation' and not r.pinned, r.approved,
        (select count(*) from uses where record_id = r.id),
        {_neighbour("<", "desc")}, {_neighbour(">", "asc")}
        from json_each(?) j cross join records r on r.id = j.value where {where}"""
    return list(map(Placed._make, db.conn.execute(sql, [json.dumps(ids), *values])))


def citations(db: Database, ids: list[int]) -> list[tuple[int, int]]:
    """Which of these records cite which others of them."""
    sql = """select record_id, source_id from json_each(?1) cross join record_sources
        on record_id = value where +source_id in (select value from json_each(?1))"""
    return db.conn.execute(sql, [json.dumps(ids)]).fetchall()


def _neighbour(sign: str, order: str) -> str:
    """In two steps, since an import may give a whole session one time."""
    among = "select id from records where session_id = r.session_id"
    return f"""coalesce(({among} and at = r.at and id {sign} r.id order by id {order} limit 1),
        ({among} and at {sign} r.at order by at {order}, id {order} limit 1))"""


def links(db: Database, ids: list[int]) -> list[tuple[int, int]]:
    """From each of these records to those that it is linked with, in either direction."""
    sql = """select record_id, t.id from json_each(?1) cross join record_links on record_id = value
            cross join records t on t.uid = target_uid
        union select t.id, record_id from json_each(?1) cross join records t on t.id = value
            cross join record_links on target_uid = t.uid"""
    return db.conn.execute(sql, [json.dumps(ids)]).fetchall()
