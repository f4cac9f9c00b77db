"""Which tables refer to which, read from the schema, so that a new table cannot be overlooked."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from backtrail.store.connection import Database

AMONG = "in (select value from json_each(?1))"


class Reference(NamedTuple):
    table: str
    column: str
    target: str
    on_delete: str


def references(db: Database) -> list[Reference]:
    sql = """select m.name, f."from", f."table", f.on_delete
        from sqlite_master m, pragma_foreign_key_list(m.name) f where m.type = 'table'"""
    return list(map(Reference._make, db.conn.execute(sql)))


def references_to(db: Database, target: str) -> list[Reference]:
    return [reference for reference in references(db) if reference.target == target]


def delete_with_dependants(db: Database, table: str, column: str, ids: Iterable[int]) -> None:
    """Delete rows, with the rows that refer to them where the schema has no rule for that."""
    values = [json.dumps(list(ids))]
    for reference in references_to(db, table):
        if reference.on_delete == "NO ACTION" and reference.table != "records":
            rows = db.execute(f"select id from {table} where {column} {AMONG}", values)
            delete_with_dependants(db, reference.table, reference.column, [row[0] for row in rows])
    db.execute(f"delete from {table} where {column} {AMONG}", values)


def repoint(db: Database, target: str, old: int, new: int, but: Iterable[str] = ()) -> None:
    """Let all that refers to one row refer to another, apart from the tables in `but`."""
    for table, column, _, _ in references_to(db, target):
        if table not in but:
            db.execute(f"update or replace {table} set {column} = ? where {column} = ?", [new, old])
