"""The queries behind the viewer's lists."""

import json
from dataclasses import dataclass

from sqlite_utils import Database

from backtrail.model import Heading, Record
from backtrail.store import records
from backtrail.store.finding import OWN, Filters

# No stored text holds a control character.
MARK_START, MARK_END = "\x01", "\x02"

_IS_FIRST = "(r.turn_id is null or r.id = (select min(id) from records where turn_id = r.turn_id))"


@dataclass(frozen=True)
class Calls:
    number: int
    failed: int
    latest: list[Heading]  # oldest first


def page(
    db: Database,
    filters: Filters,
    beyond: tuple[float, int] | None,
    limit: int,
    firsts_only: bool,
    oldest_first: bool = False,
) -> list[Record]:
    """Records past a time and id; with `firsts_only`, one for each turn."""
    where, values = filters.sql()
    sign, order = (">", "asc") if oldest_first else ("<", "desc")
    if beyond:
        where, values = f"{where} and (r.at, r.id) {sign} (?, ?)", [*values, *beyond]
    where += f" and {_IS_FIRST}" * firsts_only
    return records.select(
        db, f"{where} order by r.at {order}, r.id {order} limit ?", [*values, limit]
    )


def changed_since(db: Database, change: int, filters: Filters, firsts_only: bool) -> list[int]:
    """The ids of records that changed; with `firsts_only`, of the first in each one's turn."""
    where, values = filters.sql(superseded_too=True)
    first = "coalesce((select min(id) from records where turn_id = r.turn_id), r.id)"
    sql = f"""select distinct {first if firsts_only else "r.id"}
        from records r indexed by records_by_change where r.change > ? and {where}"""
    return [row[0] for row in db.execute(sql, [change, *values])]


def findings(db: Database, turn_id: int) -> list[Record]:
    where = """r.turn_id = ? and +r.kind in ('observation', 'summary') and r.superseded_by is null
        order by r.id"""
    return records.select(db, where, [turn_id])


def calls(db: Database, turn_id: int, limit: int) -> Calls:
    """Its tool calls, and what its subagents answered."""
    where = "r.turn_id = ? and (+r.kind = 'tool' or (+r.kind = 'reply' and r.subagent is not null))"
    sql = f"select count(*), total(failed) from records r where {where}"
    number, failed = db.execute(sql, [turn_id]).fetchone()
    latest = records.headings(db, f"{where} order by r.id desc limit ?", [turn_id, limit])
    return Calls(number, int(failed), latest[::-1])


def citing(db: Database, record_id: int) -> list[Heading]:
    where = """r.id in (select record_id from record_sources where source_id = ?)
        and r.superseded_by is null order by r.id limit 100"""
    return records.headings(db, where, [record_id])


def replaced_by(db: Database, record_id: int) -> list[Heading]:
    return records.headings(db, "r.superseded_by = ? order by r.id limit 100", [record_id])


def marked(db: Database, match: str, ids: list[int]) -> dict[int, tuple[str, str]]:
    """Each one's title and an excerpt of its text, with marks around the words that match."""
    sql = """select rowid, highlight(records_fts, 0, ?1, ?2),
        snippet(records_fts, 1, ?1, ?2, '…', 32) from records_fts
        where records_fts match ?3 and +rowid in (select value from json_each(?4))"""
    rows = db.execute(sql, [MARK_START, MARK_END, match, json.dumps(ids)])
    return {record_id: (title, excerpt) for record_id, title, excerpt in rows}


def agents(db: Database) -> list[str]:
    sql = "select distinct agent from sessions where agent != '' order by 1"
    return [row[0] for row in db.execute(sql)]


def authors(db: Database) -> list[str]:
    """With one step along the index for each, however much they have shared."""
    sql = """with recursive found(name) as (select ''
            union all select (select min(author) from records where author > name) from found
            where name is not null)
        select name from found where name != ''"""
    names = [row[0] for row in db.execute(sql)]
    return names and [OWN, *names]
