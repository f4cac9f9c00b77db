"""The queries behind hints and the handover."""

import json
from collections.abc import Iterable
from pathlib import PurePosixPath

from sqlite_utils import Database

from backtrail.model import Heading, Record
from backtrail.store import records

_TELLING = "(+r.kind = 'note' or r.type in ('decision', 'bugfix', 'preference', 'procedure'))"
_CURRENT = "r.superseded_by is null and r.approved"
_HAS_FILE = (
    "r.id in (select record_id from record_files where path in (select value from json_each(?)))"
)


def add_failures(db: Database, record_id: int, signs: Iterable[tuple[str, str]]) -> None:
    rows = [(message, record_id, site) for message, site in signs]
    db.conn.executemany("insert or ignore into failures values (?, ?, ?)", rows)


def last_failures(
    db: Database, project_id: int, sign: tuple[str, str], own: tuple[int, float], limit: int
) -> list[int]:
    """The last with that sign in each session that went on, newest first.

    An unknown site matches any.

    `own` is the asking session, and the time from which its failures do not count.
    """
    sql = """select max(r.id) from failures f cross join records r on r.id = f.record_id
        where message = ?1 and ('' in (site, ?2) or site = ?2) and r.project_id = ?3
        and not (r.session_id = ?4 and r.at > ?5)
        and exists (select 1 from records where session_id = r.session_id and at > r.at
            and +kind = 'tool' and not failed)
        group by r.session_id order by max(r.at) desc limit ?6"""
    return [row[0] for row in db.conn.execute(sql, [*sign, project_id, *own, limit])]


def failures_in_session(db: Database, session_id: int, message: str, before: float) -> list[int]:
    sql = """select r.id from failures f cross join records r on r.id = f.record_id
        where message = ? and r.session_id = ? and r.at < ? order by r.id"""
    return [row[0] for row in db.conn.execute(sql, [message, session_id, before])]


def calls_from(db: Database, first: Record, limit: int) -> list[Record]:
    """That call, and those after it in its session."""
    where = """r.session_id = ? and r.at >= ? and r.id >= ? and +r.kind = 'tool'
        order by r.at, r.id limit ?"""
    return records.select(db, where, [first.session_id, first.at, first.id, limit])


def was_corrected(db: Database, call_id: int) -> bool:
    """Whether the account of this fix was replaced by a note, or by what a later turn found."""
    sql = """select 1 from record_sources cross join records r on r.id = record_id
        join records new on new.id = r.superseded_by
        where source_id = ?1 and r.type = 'bugfix' and new.turn_id is not r.turn_id
        and not exists (select 1 from record_sources where record_id = new.id and source_id = ?1)"""
    return db.conn.execute(sql, [call_id]).fetchone() is not None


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
    where = f"""{_HAS_FILE} and +r.project_id = ? and {_TELLING} and {_CURRENT}
        order by r.kind = 'note' desc, r.at desc limit ?"""
    return records.select(db, where, [json.dumps(paths), project_id, limit])


def last_edit(db: Database, session_id: int, path: str, since: float) -> Heading | None:
    where = """r.session_id = ? and r.at > ? and +r.kind = 'tool' and exists (select 1
        from record_files where record_id = r.id and path = ? and changed)
        order by r.at desc limit 1"""
    return next(iter(records.headings(db, where, [session_id, since, path])), None)


def pinned(db: Database, project_id: int | None) -> list[Record]:
    """Those that hold in the project; without one, all."""
    where = f"""r.pinned and {_CURRENT} and coalesce(r.project_id = ?, true)
        order by r.at desc"""
    return records.select(db, where, [project_id])


def standing(db: Database, project_id: int, limit: int) -> list[Record]:
    """The newest preferences and decisions."""
    where = f"""r.kind in ('observation', 'note') and r.project_id = ? and {_CURRENT}
        and r.type in ('preference', 'decision') order by r.at desc limit ?"""
    return records.select(db, where, [project_id, limit])


def of_session(
    db: Database, session_id: int, kind: str, limit: int, oldest_first: bool = False
) -> list[Record]:
    """The last so many, or the first, in the order in which they happened."""
    order = "asc" if oldest_first else "desc"
    where = f"""r.session_id = ? and +r.kind = ? and {_CURRENT}
        order by r.at {order}, r.id {order} limit ?"""
    found = records.select(db, where, [session_id, kind, limit])
    return found if oldest_first else found[::-1]


def task_calls(db: Database, session_id: int) -> list[Record]:
    where = """r.session_id = ? and r.subagent is null
        and r.tool in ('TodoWrite', 'TaskCreate', 'TaskUpdate', 'update_plan')
        order by r.at desc limit 300"""
    return records.select(db, where, [session_id])[::-1]


def changed_files(db: Database, session_id: int) -> list[str]:
    """The most recently changed first."""
    sql = """select path from records r cross join record_files on record_id = r.id
        where r.session_id = ? and +r.kind = 'tool' and changed
        group by path order by max(r.id) desc"""
    return [row[0] for row in db.execute(sql, [session_id])]
