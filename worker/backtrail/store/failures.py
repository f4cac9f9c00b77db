"""The errors of failed commands, as hashes. See activity/diagnostics.py."""

from collections.abc import Iterable

from backtrail.store.connection import Database


def add(db: Database, record_id: int, signs: Iterable[tuple[str, str]]) -> None:
    rows = [(message, record_id, site) for message, site in signs]
    db.conn.executemany("insert or ignore into failures values (?, ?, ?)", rows)


def last_in_each_session(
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


def in_session(db: Database, session_id: int, message: str, before: float) -> list[int]:
    sql = """select r.id from failures f cross join records r on r.id = f.record_id
        where message = ? and r.session_id = ? and r.at < ? order by r.id"""
    return [row[0] for row in db.conn.execute(sql, [message, session_id, before])]
