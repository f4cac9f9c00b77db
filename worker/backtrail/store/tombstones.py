"""What is left of a forgotten record: no content, but nothing brings it back."""

import json

from backtrail.base.uids import stable_uid
from backtrail.store.connection import Database


def bury(db: Database, uid: str) -> None:
    """Add a tombstone for a record that was forgotten while it was not here."""
    sql = "insert into tombstones values (?, ?, 0) on conflict do update set has_expired = 0"
    db.conn.execute(sql, [uid, db.clock.now()])


def bury_session(db: Database, key: str) -> None:
    sql = "insert or replace into tombstones values (?, ?, 0)"
    db.execute(sql, [stable_uid("session", key), db.clock.now()])


def is_forgotten(db: Database, uid: str) -> bool:
    sql = """select 1 from tombstones where uid = ?1 and not has_expired
        and not exists (select 1 from records where uid = ?1)"""
    return db.has(sql, [uid])


def times_of(db: Database, uids: list[str]) -> list[float]:
    """Return when each of these records was forgotten, for those that were."""
    sql = """select t.at from json_each(?) cross join tombstones t on t.uid = value
        where not has_expired and not exists (select 1 from records where uid = t.uid)"""
    return db.column(sql, [json.dumps(uids)])


def forgotten_at(db: Database, session: str) -> float:
    """Return when a whole session was forgotten, or 0.

    Its transcript may hold more than was captured, and none of that is wanted either.
    """
    return (
        db.value("select at from tombstones where uid = ?", [stable_uid("session", session)]) or 0
    )
