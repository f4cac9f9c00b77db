"""The errors of failed commands, as hashes. See activity/diagnostics.py."""

from collections.abc import Iterable

from backtrail.model import Record
from backtrail.store import records
from backtrail.store.connection import Database

# Of one error, only so many are looked at, however often it has come back.
LATEST = 500

_WITH_ERROR = """from failures f cross join records r on r.id = f.record_id
    where message = ?1 and ('' in (site, ?2) or site = ?2)"""  # an unknown site matches any


def add(db: Database, record_id: int, fingerprints: Iterable[tuple[str, str]]) -> None:
    rows = [(message, record_id, site) for message, site in fingerprints]
    db.conn.executemany("insert or ignore into failures values (?, ?, ?)", rows)


def last_in_each_session(
    db: Database, fingerprint: tuple[str, str], before: Record, limit: int
) -> list[int]:
    """The last with that error in each session of the project that went on, newest first."""
    sql = f"""select max(id) from (select r.id, r.session_id, r.at {_WITH_ERROR}
            and r.project_id = ?3 and r.id != ?4 order by record_id desc limit {LATEST}) latest
        where exists (select 1 from records where session_id = latest.session_id and at > latest.at
            and +kind = 'tool' and not failed)
        group by session_id order by max(at) desc limit ?5"""
    rows = db.conn.execute(sql, [*fingerprint, before.project_id, before.id, limit])
    return [row[0] for row in rows]


def has_met(db: Database, fingerprint: tuple[str, str], call: Record, since: float) -> bool:
    """Whether the agent that made the call has had that error before."""
    sql = f"""select 1 {_WITH_ERROR} and r.session_id = ?3 and r.subagent is ?4
        and record_id >= (select min(id) from records where session_id = ?3) and record_id < ?5
        and r.at > ?6"""
    values = [*fingerprint, call.session_id, call.subagent, call.id, since]
    return db.conn.execute(sql, values).fetchone() is not None


def calls_around(db: Database, call: Record, before: int, after: int) -> list[Record]:
    """In order. Those of subagents too, as they work on the same files."""
    where = """r.session_id = ? and +r.kind = 'tool' and +r.superseded_by is null
        and (r.at, r.id) {} (?, ?) order by {} limit ?"""
    place = [call.session_id, call.at, call.id]
    earlier = records.select(db, where.format("<", "r.at desc, r.id desc"), [*place, before])
    return earlier[::-1] + records.select(db, where.format(">=", "r.at, r.id"), [*place, after])
