"""The files that records name."""

import json
from pathlib import PurePosixPath

from backtrail.model import Heading, Record
from backtrail.store import records
from backtrail.store.connection import Database
from backtrail.store.filters import CURRENT

_TELLING = "(+r.kind = 'note' or r.type in ('decision', 'bugfix', 'preference', 'procedure'))"
_HAS_FILE = (
    "r.id in (select record_id from record_files where path in (select value from json_each(?)))"
)


def has_touched(db: Database, call: Record, path: str) -> bool:
    """Whether the same agent used the file in an earlier call of the session."""
    sql = """select 1 from record_files f cross join records r on r.id = f.record_id
        where path = ? and r.session_id = ? and r.subagent is ? and r.id < ? and r.kind = 'tool'
        order by f.rowid desc"""
    values = [path, call.session_id, call.subagent, call.id]
    return db.conn.execute(sql, values).fetchone() is not None


def about_file(db: Database, project_id: int, path: str, limit: int) -> list[Record]:
    """Or about a folder that holds it. Notes first, then the newest."""
    paths = [path, *map(str, PurePosixPath(path).parents[:-1])]
    where = f"""{_HAS_FILE} and +r.project_id = ? and {_TELLING} and {CURRENT}
        order by r.kind = 'note' desc, r.at desc limit ?"""
    return records.select(db, where, [json.dumps(paths), project_id, limit])


def last_edit(db: Database, session_id: int, path: str, since: float) -> Heading | None:
    where = """r.session_id = ? and r.at > ? and +r.kind = 'tool' and exists (select 1
        from record_files where record_id = r.id and path = ? and changed)
        order by r.at desc limit 1"""
    return next(iter(records.headings(db, where, [session_id, since, path])), None)


def changed_files(db: Database, session_id: int) -> list[str]:
    """The most recently changed first."""
    sql = """select path from records r cross join record_files on record_id = r.id
        where r.session_id = ? and +r.kind = 'tool' and changed
        group by path order by max(r.id) desc"""
    return [row[0] for row in db.execute(sql, [session_id])]


def add_files(db: Database, record: Record, note: Record) -> None:
    if new := [use for use in note.files if use.path not in record.paths]:
        record.files += new
        records.rewrite(db, record.id, record)
