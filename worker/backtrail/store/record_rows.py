"""A record as its rows in every table, to be kept aside and put back."""

from typing import Any

from backtrail.store import records, reindexing, schema
from backtrail.store.connection import Database

Rows = dict[str, list[dict[str, Any]]]  # by table

# A trigger fills it in again.
_REBUILT = ("embeddings",)


def rows_of(db: Database, record_id: int) -> Rows:
    rows = {"records": list(db.query("select * from records where id = ?", [record_id]))}
    for table, column, _, on_delete in schema.references_to(db, "records"):
        if on_delete == "CASCADE" and table not in _REBUILT:
            found = db.query(f"select * from {table} where {column} = ?", [record_id])
            rows.setdefault(table, []).extend(found)
    return rows


def put_back(db: Database, removed: list[Rows]) -> None:
    """Insert records under their old ids, with each tie whose other end still exists."""
    # Its project, and its session with it, may have been merged into another meanwhile.
    owners = """select project_id, session_id from turns t join sessions s on s.id = session_id
        where t.id = ?"""
    for (record,) in (rows["records"] for rows in removed):
        fresh = {"change": records.next_change(db), "superseded_by": None}
        _insert(db, "records", record | fresh | next(db.query(owners, [record["turn_id"]]), {}))
        db.execute("delete from tombstones where uid = ?", [record["uid"]])
    references = schema.references(db)
    for table in {one.table for one in references if one.target == "records"} - {"records"}:
        ties = (row for rows in removed for row in rows.get(table, ()))
        # Both ends of a tie have kept it.
        for row in {tuple(row.items()): row for row in ties}.values():
            ends = ((one.target, row[one.column]) for one in references if one.table == table)
            if all(_exists(db, target, row_id) for target, row_id in ends):
                _insert(db, table, row)
    # The store may have been indexed again while they were away.
    reindexing.add_missing_terms(db, [rows["records"][0]["id"] for rows in removed])


def _exists(db: Database, table: str, row_id: int | None) -> bool:
    sql = f"select 1 from {table} where id = ?"
    return row_id is None or db.has(sql, [row_id])


def _insert(db: Database, table: str, row: dict[str, Any]) -> None:
    names, marks = ", ".join(f'"{name}"' for name in row), ", ".join("?" * len(row))
    db.execute(f"insert or ignore into {table} ({names}) values ({marks})", list(row.values()))
