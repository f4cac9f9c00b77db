"""Links from one record to another, as `[[m123]]` makes them."""

import json
from collections.abc import Iterable

from backtrail.store.connection import Database


def linked(db: Database, ids: list[int]) -> list[tuple[int, int]]:
    """From each of these records to those that it is linked with, in either direction."""
    sql = """select record_id, t.id from json_each(?1) cross join record_links on record_id = value
            cross join records t on t.uid = target_uid
        union select t.id, record_id from json_each(?1) cross join records t on t.id = value
            cross join record_links on target_uid = t.uid"""
    return db.conn.execute(sql, [json.dumps(ids)]).fetchall()


def add(db: Database, record_id: int, uids: Iterable[str]) -> None:
    rows = [(record_id, uid) for uid in uids]
    db.conn.executemany("insert or ignore into record_links values (?, ?)", rows)


def drop_conflicts(db: Database, lesson_id: int) -> None:
    """A lesson's links are its conflicts, which end when one side is no longer in force."""
    sql = """delete from record_links where record_id = ?1
        or target_uid = (select uid from records where id = ?1)
        and (select kind from records where id = record_id) = 'lesson'"""
    db.execute(sql, [lesson_id])
