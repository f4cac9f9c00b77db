"""What an agent forgot. The rows wait here, where no query sees them, for an undo."""

import json
from dataclasses import dataclass
from typing import Any

from backtrail.store import erasing, evidence, record_rows, records
from backtrail.store.connection import Database
from backtrail.store.record_rows import Rows
from backtrail.store.schema import AMONG


@dataclass(frozen=True)
class Hidden:
    id: int
    request: int  # those that were hidden together have the same
    at: float
    was_named: bool
    rows: Rows

    @property
    def row(self) -> dict[str, Any]:
        return self.rows["records"][0]

    def holds(self, text: str) -> bool:
        content = "\n".join(self.row[name] for name in ("title", "text", "terms"))
        return text.casefold() in content.casefold()


def hide(db: Database, named: list[int], since: float | None = None) -> None:
    # An older version would be current again, which is not an agent's to decide.
    earlier = erasing.earlier_versions(db, named)
    derived = [*earlier, *erasing.made_from(db, [*named, *earlier])]
    request = records.next_change(db)
    erasing.keep_from_relearning(db, named, derived)
    for record_id in (*named, *derived):
        rows = record_rows.rows_of(db, record_id)
        sql = "select id, superseded_at from records where superseded_by = ?"
        rows["replaced"] = list(db.query(sql, [record_id]))
        values = [record_id, request, since or db.clock.now(), record_id in named, json.dumps(rows)]
        db.execute("insert into hidden values (?, ?, ?, ?, ?)", values)
    erasing.remove(db, [*named, *derived])


def every(db: Database) -> list[Hidden]:
    rows = db.execute("select * from hidden order by id")
    return [
        Hidden(i, request, at, bool(named), json.loads(data))
        for i, request, at, named, data in rows
    ]


def restart_waiting_time(db: Database, earliest: float) -> None:
    """Treat records that were hidden before `earliest`, or in the future, as hidden now."""
    sql = "update hidden set at = ?1 where at not between ?2 and ?1 + 86400"
    db.execute(sql, [db.clock.now(), earliest])


def restore(db: Database, together: list[Hidden]) -> None:
    """Put hidden records back. Digests are left out, and will be built again."""
    restored = [one for one in together if one.row["kind"] != "digest"]
    record_rows.put_back(db, [one.rows for one in restored])
    evidence.lift_ban(db, [one.id for one in restored if one.row.get("standing") != "rejected"])
    for one in restored:
        links = [(one.id, one.row["superseded_by"], one.row["superseded_at"])]
        links += [(old["id"], one.id, old["superseded_at"]) for old in one.rows["replaced"]]
        for old, new, at in links:
            if new and len(records.get(db, [old, new])) == 2 and records.current_id(db, new) != old:
                records.set_superseded(db, old, new, at)
    db.execute(f"delete from hidden where id {AMONG}", [json.dumps([one.id for one in together])])
