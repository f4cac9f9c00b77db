"""What ties records together: the links that `[[m123]]` makes, and the sources that one cites."""

from collections.abc import Iterable

from backtrail.model import Heading, Record
from backtrail.store import records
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


def citing(db: Database, record_id: int) -> list[Heading]:
    where = """r.id in (select record_id from record_sources where source_id = ?)
        and r.superseded_by is null order by r.id limit 100"""
    return records.headings(db, where, [record_id])


def inherit_citations(db: Database, record_id: int, duplicate: Record) -> None:
    records.cite(db, record_id, duplicate.sources)
    sql = "insert or ignore into uses select session_id, ?, how, at from uses where record_id = ?"
    db.execute(sql, [record_id, duplicate.id])
