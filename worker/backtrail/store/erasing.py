"""Taking records out: for good, or into hiding."""

import json
import time
from collections.abc import Iterable
from typing import Any

from sqlite_utils import Database

from backtrail.model import VERBATIM_KINDS
from backtrail.store import records
from backtrail.store.tombstones import bury_session

_AMONG = "in (select value from json_each(?1))"
# A record's rows elsewhere: the table, and the columns that may name it.
_PARTS = {
    "records": ["id"],
    "record_files": ["record_id"],
    "record_sources": ["record_id", "source_id"],
    "record_links": ["record_id"],
    "failures": ["record_id"],
    "proposals": ["record_id"],
}

Rows = dict[str, list[dict[str, Any]]]  # of one record, by table


def ids_where(
    db: Database, project_id: int | None, session: str | None, text: str | None
) -> list[int]:
    """Those that pass every test that is given. `text` is found in any letter case."""
    sql = """select id, title, text, terms, branch from records
        where (?1 is null or project_id = ?1)
        and (?2 is null or session_id in (select id from sessions where key = ?2))"""
    wanted, rows = (text or "").casefold(), db.conn.execute(sql, [project_id, session])
    return [i for i, *parts in rows if any(wanted in (part or "").casefold() for part in parts)]


def made_from(db: Database, ids: Iterable[int]) -> list[int]:
    """What cites them, at any remove, and what was distilled in sight of them."""
    sql = f"""with recursive seen(turn_id) as (
            select turn_id from records where id {_AMONG} and kind in {VERBATIM_KINDS}
            -- The next turn's distiller is shown the reply.
            union select (select min(id) from turns where session_id = r.session_id
                and id > r.turn_id) from records r where id {_AMONG} and kind = 'reply'),
        derived(id) as (
            select value from json_each(?1)
            union select id from records where turn_id in seen and batch_id
            union select id from records where superseded_by {_AMONG} and made_by = 'rules'
            union select record_id from record_sources join derived on source_id = derived.id)
        select id from derived where id not {_AMONG} order by id"""
    return [row[0] for row in db.execute(sql, [json.dumps(list(ids))])]


def remove(db: Database, ids: list[int], have_expired: bool = False) -> None:
    """Each leaves a tombstone. What it replaced passes to its successor, or is current again."""
    values, going = [json.dumps(ids)], set(ids)
    successors = dict(
        db.execute(f"select id, superseded_by from records where id {_AMONG}", values)
    )
    sql = f"""select id, superseded_by, superseded_at from records
        where superseded_by {_AMONG} and id not {_AMONG}"""
    for record_id, successor, at in db.execute(sql, values).fetchall():
        while successor in going:
            successor = successors[successor]
        records.point(db, record_id, successor, at if successor else None)
    sql = f"insert or replace into tombstones select uid, ?2, ?3 from records where id {_AMONG}"
    db.execute(sql, [*values, time.time(), have_expired])
    db.execute(f"update digests set stale = 1 where record_id {_AMONG}", values)
    records.delete(db, ids)
    if not have_expired:
        db.execute(
            "update counters set value = ? where name = 'removal'", [records.next_change(db)]
        )


def erase_traces(db: Database, ids: list[int]) -> None:
    """Of records that are gone from their table."""
    values = [json.dumps(ids)]
    db.execute(f"delete from hidden where id {_AMONG}", values)
    kept = f"select json_group_array(value) from json_each(record_ids) where value not {_AMONG}"
    named = f"select 1 from json_each(record_ids) where value {_AMONG}"
    db.execute(f"update injections set record_ids = ({kept}) where exists ({named})", values)
    # An error may quote a model's answer.
    db.execute("update batches set error = 'erased' where error like 'the answer %'")
    set_unscrubbed(db, True)


def earlier_versions(db: Database, ids: list[int]) -> list[int]:
    sql = f"""with recursive earlier(id) as (select value from json_each(?1)
            union select r.id from records r join earlier on superseded_by = earlier.id)
        select id from earlier where id not {_AMONG}"""
    return [row[0] for row in db.execute(sql, [json.dumps(ids)])]


def drop_if_empty(db: Database, project_id: int | None, session: str | None) -> None:
    """Their names and folders are content too."""
    sql = """select id from sessions s where (?1 is null or project_id = ?1)
        and (?2 is null or key = ?2)
        and not exists (select 1 from records where session_id = s.id)"""
    empty = [json.dumps([row[0] for row in db.execute(sql, [project_id, session])])]
    db.execute(
        f"delete from batches where turn_id in (select id from turns where session_id {_AMONG})",
        empty,
    )
    for (key,) in db.execute(f"select key from sessions where id {_AMONG}", empty).fetchall():
        bury_session(db, key)
    for table in ("turns", "injections", "uses"):
        db.execute(f"delete from {table} where session_id {_AMONG}", empty)
    db.execute(f"delete from sessions where id {_AMONG}", empty)
    if project_id and not session:
        for table in ("digests", "checkouts"):
            db.execute(f"delete from {table} where project_id = ?", [project_id])
        db.execute("delete from projects where id = ?", [project_id])


def rows_of(db: Database, record_id: int) -> Rows:
    return {
        table: list(
            db.query(f"select * from {table} where ?1 in ({', '.join(columns)})", [record_id])
        )
        for table, columns in _PARTS.items()
    }


def put_back(db: Database, removed: list[Rows]) -> None:
    """Under their old ids, with those of their ties whose other end exists."""
    for (record,) in (rows["records"] for rows in removed):
        _insert(db, "records", record | {"change": records.next_change(db), "superseded_by": None})
        db.execute("delete from tombstones where uid = ?", [record["uid"]])
    for rows in removed:
        for table, columns in list(_PARTS.items())[1:]:
            for row in rows[table]:
                ids = {row[name] for name in (*columns, "target_id") if row.get(name)}
                if len(records.get(db, ids)) == len(ids):
                    _insert(db, table, row)


def last_removal(db: Database) -> int:
    """The change counter then. A live page that is older must be loaded again."""
    return int(db.conn.execute("select value from counters where name = 'removal'").fetchone()[0])


def is_unscrubbed(db: Database) -> bool:
    return bool(db.execute("select value from counters where name = 'unscrubbed'").fetchone()[0])


def set_unscrubbed(db: Database, value: bool) -> None:
    db.execute("update counters set value = ? where name = 'unscrubbed'", [value])


def _insert(db: Database, table: str, row: dict[str, Any]) -> None:
    names, marks = ", ".join(f'"{name}"' for name in row), ", ".join("?" * len(row))
    db.execute(f"insert or ignore into {table} ({names}) values ({marks})", list(row.values()))
