"""Tool calls that are deleted by age. Unlike forgetting, that can be undone."""

import json

from backtrail.store import record_rows
from backtrail.store.connection import Database
from backtrail.store.record_rows import Rows


def due(db: Database, stored_before: float, limit: int) -> list[int]:
    """Return the old calls that nothing cites or links to, in turns that are distilled."""
    sql = """select id from records r where kind = 'tool' and stored_at < ? and not pinned
        and not exists (select 1 from record_sources where source_id = r.id)
        and not exists (select 1 from record_links where target_uid = r.uid)
        and not exists (select 1 from records where superseded_by = r.id)
        and not exists (select 1 from turns where id = r.turn_id and state != 'batched')
        and not exists (select 1 from batches where turn_id = r.turn_id
            and +state in ('queued', 'retrying')) limit ?"""
    return db.column(sql, [stored_before, limit])


def expired_after(db: Database, at: float, limit: int) -> list[str]:
    sql = "select uid from tombstones where has_expired and at > ? limit ?"
    return db.column(sql, [at, limit])


def has_expired(db: Database, uid: str) -> bool:
    sql = "select 1 from tombstones where uid = ? and has_expired"
    return db.has(sql, [uid])


def rows_in(backup: Database, uids: list[str]) -> dict[str, Rows]:
    sql = "select uid, r.id from json_each(?) cross join records r on uid = value"
    found = backup.execute(sql, [json.dumps(uids)]).fetchall()
    return {uid: record_rows.rows_of(backup, record_id) for uid, record_id in found}


def undo(db: Database, uids: list[str], saved: dict[str, Rows]) -> None:
    """Put expired calls back. What no backup has saved is left for an import to bring back."""
    expired = [uid for uid in uids if has_expired(db, uid)]
    for uid in expired:
        release(db, uid)
    record_rows.put_back(db, [saved[uid] for uid in expired if uid in saved])


def release(db: Database, uid: str) -> None:
    db.conn.execute("delete from tombstones where uid = ? and has_expired", [uid])
