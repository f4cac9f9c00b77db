"""Records that the user marked as wrong in a hint. They can still be searched for."""

import json
from collections.abc import Iterable

from backtrail.store.connection import Database


def add(db: Database, ids: Iterable[int]) -> None:
    db.conn.executemany("insert or ignore into wrong_hints values (?)", [(i,) for i in ids])


def remove(db: Database, ids: Iterable[int]) -> None:
    db.conn.executemany("delete from wrong_hints where record_id = ?", [(i,) for i in ids])


def among(db: Database, ids: Iterable[int]) -> set[int]:
    sql = "select record_id from wrong_hints where record_id in (select value from json_each(?))"
    return set(db.column(sql, [json.dumps(list(ids))]))
