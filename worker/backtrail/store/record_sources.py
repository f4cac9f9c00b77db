"""Which records were distilled from which."""

from backtrail.model import Heading, Record
from backtrail.store import records
from backtrail.store.connection import Database


def citing(db: Database, record_id: int) -> list[Heading]:
    where = """r.id in (select record_id from record_sources where source_id = ?)
        and r.superseded_by is null order by r.id limit 100"""
    return records.headings(db, where, [record_id])


def was_corrected(db: Database, call_id: int) -> bool:
    """Whether the account of this fix was replaced by a note, or by what a later turn found."""
    sql = """select 1 from record_sources cross join records r on r.id = record_id
        join records new on new.id = r.superseded_by
        where source_id = ?1 and r.type = 'bugfix' and new.turn_id is not r.turn_id
        and not exists (select 1 from record_sources where record_id = new.id and source_id = ?1)"""
    return db.conn.execute(sql, [call_id]).fetchone() is not None


def inherit_citations(db: Database, record_id: int, duplicate: Record) -> None:
    records.cite(db, record_id, duplicate.sources)
    sql = "insert or ignore into uses select session_id, ?, how, at from uses where record_id = ?"
    db.execute(sql, [record_id, duplicate.id])
