"""The files that records name."""

import json
from pathlib import PurePosixPath

from backtrail.events.event import FileUse
from backtrail.model import Record
from backtrail.store import records
from backtrail.store.connection import Database
from backtrail.store.filters import CURRENT, NOT_DROPPED

# Word for word the condition of the index `knowledge`, or SQLite would refuse to use that.
_IS_KNOWLEDGE = """(kind in ('note', 'lesson')
    or type in ('decision', 'preference', 'procedure', 'pitfall')
    or type in ('bugfix', 'discovery') and made_by is not 'rules')"""


def has_touched(db: Database, call: Record, path: str) -> bool:
    """Whether the same agent used the file in an earlier call of the session."""
    sql = """select 1 from record_files f cross join records r on r.id = f.record_id
        where path = ?1 and r.session_id = ?2 and r.subagent is ?3 and r.kind = 'tool'
        and record_id >= (select min(id) from records where session_id = ?2) and record_id < ?4
        order by record_id desc"""
    values = [path, call.session_id, call.subagent, call.id]
    return db.has(sql, values)


def about_files(db: Database, project_id: int, paths: list[str], limit: int) -> list[Record]:
    """Return the notes and lessons on them, or on a folder that holds the first. Notes lead."""
    paths = [*paths, *map(str, PurePosixPath(paths[0]).parents[:-1])]
    where = f"""r.id in (select id from record_files
            cross join records indexed by knowledge on id = record_id
            where path in (select value from json_each(?)) and {_IS_KNOWLEDGE})
        and (+r.kind = 'note' or +r.kind = 'lesson' and r.standing in ('inferred', 'verified'))
        and {NOT_DROPPED} and +r.project_id = ? and {CURRENT}
        order by r.kind = 'note' desc, r.at desc limit ?"""
    return records.select(db, where, [json.dumps(paths), project_id, limit])


def named_by_knowledge(
    db: Database, project_id: int, ending: str
) -> list[tuple[FileUse, str | None]]:
    """Return each file with that ending in the newest notes and decisions, with its commit."""
    sql = f"""select path, fingerprint, sighting, "commit" from (
            select id, "commit" from records r indexed by notes_and_decisions
            where project_id = ? and (kind = 'note' or type = 'decision') and {CURRENT}
            order by at desc limit 200
        ) cross join record_files on record_id = id where path like '%' || ? group by path"""
    return [
        (FileUse(path, fingerprint=fingerprint, signature=signature), commit)
        for path, fingerprint, signature, commit in db.conn.execute(sql, [project_id, ending])
    ]


def last_edit(db: Database, session_id: int, path: str, since: float) -> Record | None:
    where = """r.session_id = ? and r.at > ? and +r.kind = 'tool' and exists (select 1
        from record_files where record_id = r.id and path = ? and changed)
        order by r.at desc limit 1"""
    return records.first(db, where, [session_id, since, path])


def edits_of(db: Database, project_id: int, paths: list[str], limit: int) -> list[Record]:
    """Return the calls that changed any of these files, the latest first."""
    where = f"""r.id in (select record_id from record_files
            where path in (select value from json_each(?)) and changed)
        and +r.kind = 'tool' and +r.project_id = ? and +r.session_id and {CURRENT}
        order by +r.at desc limit ?"""
    return records.select(db, where, [json.dumps(paths), project_id, limit])


def changed_files(db: Database, session_id: int) -> list[str]:
    """Return the files that the session changed, the most recent first."""
    sql = """select path from records r cross join record_files on record_id = r.id
        where r.session_id = ? and +r.kind = 'tool' and changed
        group by path order by max(r.id) desc"""
    return db.column(sql, [session_id])


def add_files(db: Database, record: Record, note: Record) -> None:
    if new := [use for use in note.files if use.path not in record.paths]:
        record.files += new
        records.rewrite(db, record.id, record)


def nested_paths(db: Database, project_id: int) -> set[str]:
    """Return the paths that its calls used, without those at the top, which many projects have."""
    sql = """select distinct path from records cross join record_files on record_id = id
        where kind = 'tool' and project_id = ? and path glob '[^/]*/*' limit 2000"""
    return set(db.column(sql, [project_id]))
