"""Sessions."""

from dataclasses import dataclass
from typing import Any

from backtrail.events.event import Event
from backtrail.model import Project, Record
from backtrail.privacy.redact import storable
from backtrail.store.connection import Database

SHORT_KEY = 8
WITH_KEYS = "select id from sessions where key in (select value from json_each(?))"


@dataclass(frozen=True)
class Session:
    id: int
    client_pid: int | None
    seen_at: float
    ended_at: float | None
    end_reason: str | None
    worktree: str | None


@dataclass(frozen=True)
class Filing:
    """A session's row in one project. See capture/filing.py."""

    id: int
    project: Project
    moved_to: str | None  # its worktree, unless the session was opened there


_SELECT = "select id, client_pid, seen_at, ended_at, end_reason, worktree from sessions"


def see(db: Database, event: Event, project: Project) -> int:
    """Bring the event's session up to date. An event that arrives late changes nothing."""
    identity = [event.session, event.agent, project.id]
    ending = [event.at, event.cause] if event.action == "end" else [None, None]
    db.conn.execute(
        """insert into sessions (key, agent, project_id, worktree, headless, client_pid,
            started_at, seen_at, ended_at, end_reason, account)
        values (?, ?, ?, ?, ?, ?, ?7, ?7, ?, ?, nullif(?, ''))
        on conflict (key, agent, project_id) do update set
            account = coalesce(excluded.account, account),
            headless = headless and excluded.headless,
            client_pid = coalesce(excluded.client_pid, client_pid),
            seen_at = excluded.seen_at, ended_at = excluded.ended_at,
            end_reason = excluded.end_reason
        where excluded.seen_at >= seen_at""",
        [
            *identity,
            *(storable(event.place.worktree), event.headless, event.client_pid, event.at),
            *ending,
            event.account,
        ],
    )
    if event.action == "end":  # It also ends in the projects that it has left.
        sql = """update sessions set ended_at = ?1, end_reason = ?2
            where key = ?3 and agent = ?4 and ended_at is null and seen_at <= ?1"""
        db.conn.execute(sql, [*ending, event.session, event.agent])
    sql = "select id from sessions where key = ? and agent = ? and project_id = ?"
    return db.number(sql, identity)


def set_opened_in(db: Database, session_id: int, folder: str) -> None:
    sql = "update sessions set opened_in = nullif(?, '') where id = ?"
    db.execute(sql, [storable(folder), session_id])


def at_the_time(db: Database, event: Event) -> Filing | None:
    """Return the row under which the event's session was working at the event's time."""
    sql = """select s.id, p.id, p.name, iif(opened_in = ?3, worktree, null) from sessions s
        join projects p on p.id = project_id where s.key = ?1 and agent = ?2
        order by coalesce(opened_in, worktree) = ?3 desc, (select at from records
            where session_id = s.id and at <= ?4 and +turn_id and +made_by is null
            order by at desc limit 1) desc, s.id"""
    values = [event.session, event.agent, storable(event.place.worktree), event.at]
    row = db.conn.execute(sql, values).fetchone()
    return Filing(row[0], Project(*row[1:3]), row[3]) if row else None


def last_reached_from(db: Database, folder: str) -> Filing | None:
    """Return the latest row of a session that was opened in that folder, and moved on."""
    sql = """select s.id, p.id, p.name, worktree from sessions s
        join projects p on p.id = project_id where opened_in = ? order by seen_at desc limit 1"""
    row = db.conn.execute(sql, [storable(folder)]).fetchone()
    return Filing(row[0], Project(*row[1:3]), row[3]) if row else None


def of_import(db: Database, record: Record) -> int:
    """Return the id of an imported record's session. A new session counts as ended."""
    identity = [record.session, record.agent or "", record.project_id]
    sql = "select id from sessions where key = ? and agent = ? and project_id is ?"
    if row := db.conn.execute(sql, identity).fetchone():
        sql = """update sessions set started_at = min(started_at, ?1), seen_at = max(seen_at, ?1)
            where id = ?2"""
        db.conn.execute(sql, [record.at, row[0]])
        return int(row[0])
    sql = """insert into sessions (key, agent, project_id, started_at, seen_at, ended_at)
        values (?, ?, ?, ?4, ?4, ?4)"""
    return db.conn.execute(sql, [*identity, record.at]).lastrowid or 0


def project_of(db: Database, event: Event) -> Project | None:
    sql = """select p.id, p.name from sessions s join projects p on p.id = s.project_id
        where s.key = ? and agent = ? order by seen_at desc"""
    row = db.execute(sql, [event.session, event.agent]).fetchone()
    return Project(*row) if row else None


def whole_key(db: Database, start: str) -> str:
    """Complete a session's key from its start, which is all that the viewer shows."""
    keys = keys_like(db, start)
    return keys[0] if len(keys) == 1 else start


def keys_like(db: Database, start: str) -> list[str]:
    """Return that key, or else those that begin with these eight or more characters."""
    sql = "select distinct key from sessions where key >= ?1 and key < ?1 || char(0x10ffff) limit 5"
    keys = db.column(sql, [start])
    return [start] if start in keys else keys if len(start) >= SHORT_KEY else []


def ids_of(db: Database, key: str) -> list[int]:
    return db.column("select id from sessions where key = ?", [key])


def described(db: Database, session_id: int) -> dict[str, Any] | None:
    sql = """select s.*, p.name as project from sessions s
        left join projects p on p.id = s.project_id where s.id = ?"""
    return next(db.query(sql, [session_id]), None)


def worktree_of_turn(db: Database, turn_id: int) -> str:
    sql = "select worktree from sessions where id = (select session_id from turns where id = ?)"
    return db.value(sql, [turn_id]) or ""


def recent(db: Database, project_id: int, worktree: str | None, limit: int) -> list[Session]:
    """Return the latest sessions in which a person did some work, in that worktree or in any."""
    where = "project_id = ?1" + (" and worktree = ?2" if worktree else "")
    sql = f"""{_SELECT} where {where} and not headless
        and exists (select 1 from turns where session_id = sessions.id)
        order by seen_at desc limit ?3"""
    return [Session(*row) for row in db.execute(sql, [project_id, storable(worktree or ""), limit])]


def with_work(db: Database, project_id: int | None, limit: int) -> list[int]:
    """Return the ids of those that have a turn, the latest first. Without a project, of all."""
    sql = """select id from sessions s where coalesce(project_id = ?, true)
        and exists (select 1 from turns where session_id = s.id) order by seen_at desc limit ?"""
    return db.column(sql, [project_id, limit])


def with_records(db: Database, project_id: int | None, limit: int, offset: int) -> list[int]:
    """Do as `with_work`, but include imported sessions, whose records may belong to no turn."""
    sql = """select id from sessions s where coalesce(project_id = ?1, ?1 is null)
        and exists (select 1 from records where session_id = s.id)
        order by seen_at desc limit ?2 offset ?3"""
    return [row[0] for row in db.execute(sql, [project_id, limit, offset])]


def number_of_turns(db: Database, session_id: int) -> int:
    return db.number("select count(*) from turns where session_id = ?", [session_id])


def unended(db: Database) -> list[Session]:
    sql = f"{_SELECT} where ended_at is null and client_pid is not null order by id desc limit 200"
    return [Session(*row) for row in db.execute(sql)]


def seen_since(db: Database, project_id: int, worktree: str, since: float) -> list[Session]:
    sql = f"{_SELECT} where project_id = ? and worktree = ? and seen_at > ?"
    return [Session(*row) for row in db.conn.execute(sql, [project_id, storable(worktree), since])]


def is_over(db: Database, session_id: int, since: float, idle_since: float) -> bool:
    """Return whether it has ended or is idle, or a person has begun another there since."""
    sql = """select ended_at or seen_at < ?3 or exists (select 1 from sessions where not headless
        and project_id = s.project_id and seen_at > ?2 and started_at > ?2)
        from sessions s where id = ?1"""
    return bool(db.value(sql, [session_id, since, idle_since]))


def behind(db: Database, record: Record) -> set[int]:
    """Return the session in which it was written, and those of its sources."""
    sql = """select session_id from record_sources cross join records on id = source_id
        where record_id = ?"""
    return {record.session_id or 0, *(row[0] for row in db.conn.execute(sql, [record.id]))}


def mark_compacted(db: Database, session_id: int, at: float) -> None:
    sql = "update sessions set compacted_at = max(compacted_at, ?) where id = ?"
    db.execute(sql, [at, session_id])


def started_at(db: Database, session_id: int) -> float:
    sql = "select started_at from sessions where id = ?"
    return db.value(sql, [session_id]) or 0.0


def compacted_at(db: Database, session_id: int) -> float:
    sql = "select compacted_at from sessions where id = ?"
    return db.value(sql, [session_id]) or 0.0


def agents(db: Database) -> list[str]:
    sql = "select distinct agent from sessions where agent != '' order by 1"
    return db.column(sql)


def account(db: Database, session_id: int | None = None) -> str:
    """Return the Claude account that the session ran on, or else that of the latest session."""
    sql = "select account from sessions where id = coalesce(?, (select max(id) from sessions))"
    return db.value(sql, [session_id]) or ""


def other_accounts(db: Database) -> list[str]:
    """Return the Claude accounts that sessions ran on, apart from the usual one."""
    return db.column("select distinct account from sessions where account != '' order by 1")


def is_headless(db: Database, session_id: int | None) -> bool:
    sql = "select 1 from sessions where id = ? and headless"
    return db.has(sql, [session_id])


def mark_headless(db: Database, session_id: int) -> None:
    db.conn.execute("update sessions set headless = 1 where id = ?", [session_id])


def start_of_last(db: Database, project_id: int, number: int) -> float:
    """Return when the last `number` sessions with some work began, or 0 if there are fewer."""
    sql = """select started_at from sessions s where project_id = ? and not headless
        and exists (select 1 from turns where session_id = s.id)
        order by started_at desc limit 1 offset ?"""
    return db.value(sql, [project_id, number - 1]) or 0
