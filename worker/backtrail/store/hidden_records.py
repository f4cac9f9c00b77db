"""What an agent forgot. The rows wait here, where no query sees them, for an undo."""

import json
import time
from dataclasses import dataclass
from typing import Any

from sqlite_utils import Database

from backtrail.store import records
from backtrail.store.erasing import (
    _AMONG,
    Rows,
    earlier_versions,
    made_from,
    put_back,
    remove,
    rows_of,
)


@dataclass(frozen=True)
class Hidden:
    id: int
    lot: int
    at: float
    was_named: bool
    rows: Rows

    @property
    def row(self) -> dict[str, Any]:
        return self.rows["records"][0]

    def holds(self, text: str) -> bool:
        content = "\n".join(self.row[name] for name in ("title", "text", "terms"))
        return text.casefold() in content.casefold()


def hide(db: Database, named: list[int]) -> None:
    # An older version would be current again, which is not an agent's to decide.
    earlier = earlier_versions(db, named)
    derived = [*earlier, *made_from(db, [*named, *earlier])]
    lot = records.next_change(db)
    for record_id in (*named, *derived):
        rows = rows_of(db, record_id)
        sql = "select id, superseded_at from records where superseded_by = ?"
        rows["replaced"] = list(db.query(sql, [record_id]))
        values = [record_id, lot, time.time(), record_id in named, json.dumps(rows)]
        db.execute("insert into hidden values (?, ?, ?, ?, ?)", values)
    remove(db, [*named, *derived])


def every(db: Database) -> list[Hidden]:
    rows = db.execute("select * from hidden order by id")
    return [Hidden(i, lot, at, bool(named), json.loads(data)) for i, lot, at, named, data in rows]


def restart_weeks(db: Database, earliest: float) -> None:
    """Of records that were hidden before `earliest`, or in the future."""
    sql = "update hidden set at = ?1 where at not between ?2 and ?1 + 86400"
    db.execute(sql, [time.time(), earliest])


def restore(db: Database, lot: list[Hidden]) -> None:
    """Digests are not restored but rebuilt."""
    restored = [one for one in lot if one.row["kind"] != "digest"]
    put_back(db, [one.rows for one in restored])
    for one in restored:
        links = [(one.id, one.row["superseded_by"], one.row["superseded_at"])]
        links += [(old["id"], one.id, old["superseded_at"]) for old in one.rows["replaced"]]
        for old, new, at in links:
            if new and len(records.get(db, [old, new])) == 2 and records.current_id(db, new) != old:
                records.point(db, old, new, at)
    db.execute(f"delete from hidden where id {_AMONG}", [json.dumps([one.id for one in lot])])
