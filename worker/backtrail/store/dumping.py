"""Every record, a few at a time."""

from collections.abc import Iterator
from itertools import islice

from backtrail.model import Record
from backtrail.store import records
from backtrail.store.connection import Database


def by_id(db: Database, project_id: int | None) -> Iterator[Record]:
    return _each(
        db, "select id from records where ?1 is null or project_id = ?1 order by id", project_id
    )


def by_day(db: Database, project_id: int | None) -> Iterator[Record]:
    sql = """select id from records where project_id is ? and kind != 'digest'
        order by date(at + utc_offset, 'unixepoch'), at, id"""
    return _each(db, sql, project_id)


def owners(db: Database, project_id: int | None) -> list[tuple[int | None, str]]:
    sql = "select id, name from projects where ?1 is null or id = ?1 order by name"
    found = db.execute(sql, [project_id]).fetchall()
    return found if project_id else [*found, (None, "All projects")]


def turn_and_replacement(db: Database, record_id: int) -> tuple[str | None, float | None]:
    """Return the uid of the first record in its turn, and when it was superseded."""
    sql = """select (select uid from records where turn_id = r.turn_id order by id limit 1),
        superseded_at from records r where id = ?"""
    first, superseded_at = db.conn.execute(sql, [record_id]).fetchone()
    return first, superseded_at


def _each(db: Database, sql: str, project_id: int | None) -> Iterator[Record]:
    ids = (row[0] for row in db.conn.execute(sql, [project_id]))
    while some := list(islice(ids, 200)):
        yield from records.get(db, some)
