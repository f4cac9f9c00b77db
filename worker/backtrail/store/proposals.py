"""What a record will do once a person approves it."""

from backtrail.model import Heading, Standing
from backtrail.store import records
from backtrail.store.connection import Database

Row = tuple[int | None, str | None]  # This is its target and its standing.


def add(db: Database, record_id: int, target_id: int | None) -> None:
    """Propose that the record supersedes the target or, without one, that it is pinned."""
    if target_id not in of_record(db, record_id):
        db.execute("insert into proposals values (?, ?, null)", [record_id, target_id])


def of_record(db: Database, record_id: int) -> list[int | None]:
    sql = "select target_id from proposals where record_id = ? and standing is null"
    return db.column(sql, [record_id])


def add_standing(db: Database, record_id: int, standing: Standing) -> None:
    drop_standing(db, record_id)
    db.execute("insert into proposals values (?, null, ?)", [record_id, standing])


def drop_standing(db: Database, record_id: int) -> None:
    db.execute("delete from proposals where record_id = ? and standing != 'enforced'", [record_id])


def standing_of(db: Database, record_id: int) -> Standing | None:
    """Return the standing that the record will get once it is approved."""
    sql = "select max(standing) from proposals where record_id = ? and standing != 'enforced'"
    return db.value(sql, [record_id])


def set_enforcing(db: Database, record_id: int, is_asked: bool) -> None:
    db.execute("delete from proposals where record_id = ? and standing = 'enforced'", [record_id])
    if is_asked:
        db.execute("insert into proposals values (?, null, 'enforced')", [record_id])


def asks_enforcing(db: Database, record_id: int) -> bool:
    sql = "select 1 from proposals where record_id = ? and standing = 'enforced'"
    return db.has(sql, [record_id])


def withdraw(db: Database, record_id: int, target_id: int) -> None:
    db.execute(
        "delete from proposals where record_id = ? and target_id = ?", [record_id, target_id]
    )


def withdraw_all(db: Database, target_id: int) -> None:
    """Drop what approved records propose for the target. Other proposals still await review."""
    sql = """delete from proposals where target_id = ?
        and exists (select 1 from records where id = record_id and approved)"""
    db.execute(sql, [target_id])


def drop(db: Database, record_id: int) -> None:
    db.execute("delete from proposals where record_id = ?", [record_id])


def rows(db: Database, record_id: int) -> list[Row]:
    sql = "select target_id, standing from proposals where record_id = ?"
    return db.conn.execute(sql, [record_id]).fetchall()


def put_back(db: Database, record_id: int, earlier: list[Row]) -> None:
    drop(db, record_id)
    sql = "insert into proposals values (?, ?, ?)"
    db.conn.executemany(sql, [(record_id, *row) for row in earlier])


def awaiting_review(db: Database) -> list[Heading]:
    where = """r.id in (select id from records where not approved union select record_id
        from proposals) and +r.superseded_by is null order by +r.at"""
    return records.headings(db, where)
