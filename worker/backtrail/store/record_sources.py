"""Which records were distilled from which."""

import json

from backtrail.model import Heading, Record
from backtrail.store import records
from backtrail.store.connection import Database


def citing(db: Database, record_id: int) -> list[Heading]:
    where = """r.id in (select record_id from record_sources where source_id = ?)
        and r.superseded_by is null order by r.id limit 100"""
    return records.headings(db, where, [record_id])


def citations(db: Database, ids: list[int]) -> list[tuple[int, int]]:
    """Which of these records cite which others of them."""
    sql = """select record_id, source_id from json_each(?1) cross join record_sources
        on record_id = value where +source_id in (select value from json_each(?1))"""
    return db.conn.execute(sql, [json.dumps(ids)]).fetchall()


def inherit_citations(db: Database, record_id: int, duplicate: Record) -> None:
    records.cite(db, record_id, duplicate.sources)
    sql = "insert or ignore into uses select session_id, ?, how, at from uses where record_id = ?"
    db.execute(sql, [record_id, duplicate.id])
