"""Which records were distilled from which."""

from backtrail.model import Heading, Record
from backtrail.store import records
from backtrail.store.connection import Database


def citing(db: Database, record_id: int) -> list[Heading]:
    where = """r.id in (select record_id from record_sources where source_id = ?)
        and r.superseded_by is null order by r.id limit 100"""
    return records.headings(db, where, [record_id])


def inherit_citations(db: Database, record_id: int, duplicate: Record) -> None:
    records.cite(db, record_id, duplicate.sources)
    sql = "insert or ignore into uses select session_id, ?, how, at from uses where record_id = ?"
    db.execute(sql, [record_id, duplicate.id])
