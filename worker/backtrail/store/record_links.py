"""Links from one record to another, as `[[m123]]` makes them."""

from collections.abc import Iterable

from backtrail.store.connection import Database


def add(db: Database, record_id: int, uids: Iterable[str]) -> None:
    rows = [(record_id, uid) for uid in uids]
    db.conn.executemany("insert or ignore into record_links values (?, ?)", rows)


def drop_conflicts(db: Database, lesson_id: int) -> None:
    """Delete a lesson's links. They are its conflicts, which end when it is out of force."""
    sql = """delete from record_links where record_id = ?1
        or target_uid = (select uid from records where id = ?1)
        and (select kind from records where id = record_id) = 'lesson'"""
    db.execute(sql, [lesson_id])
