"""Turns. One is open while records join it, closed when it ends, and then cut into batches."""

import json
from collections.abc import Iterable

from backtrail.base.system.paths import is_outside
from backtrail.events.event import Event
from backtrail.model import VERBATIM_KINDS
from backtrail.store.connection import Database
from backtrail.store.schema import AMONG
from backtrail.store.sessions import WITH_KEYS
from backtrail.store.transcripts import IS_UNREAD


def begin(db: Database, session_id: int, key: str | None, at: float, state: str = "open") -> int:
    sql = "insert into turns (session_id, key, seen_at, state) values (?, ?, ?, ?)"
    return db.conn.execute(sql, [session_id, key, at, state]).lastrowid or 0


def latest(db: Database, session_id: int, key: str | None = None) -> int | None:
    """Return the session's latest turn or, given a key, the latest that has it."""
    sql = """select id from turns where session_id = ?1 and (?2 is null or key = ?2)
        order by id desc limit 1"""
    return db.value(sql, [session_id, key])


def going_on(db: Database, session_id: int, at: float) -> int | None:
    """Return the turn that was going on at that time or, if none had begun, the latest."""
    sql = """select turn_id from records where session_id = ? and at <= ? and +turn_id
        order by at desc limit 1"""
    row = db.conn.execute(sql, [session_id, at]).fetchone()
    return row[0] if row else latest(db, session_id)


def previous(db: Database, turn_id: int) -> int | None:
    sql = """select max(id) from turns where id < ?1
        and session_id = (select session_id from turns where id = ?1)"""
    return db.value(sql, [turn_id])


def has_open(db: Database, session_id: int) -> bool:
    sql = "select 1 from turns where session_id = ? and state = 'open'"
    return db.has(sql, [session_id])


def reopen(db: Database, turn_id: int, at: float) -> None:
    sql = "update turns set state = 'open', seen_at = max(seen_at, ?) where id = ?"
    db.conn.execute(sql, [at, turn_id])


def rekey(db: Database, turn_id: int, key: str | None) -> None:
    db.execute("update turns set key = ? where id = ?", [key, turn_id])


def close_in_session(db: Database, session_id: int, seen_by: float) -> None:
    db.conn.execute(
        """update turns set state = 'closed'
        where session_id = ? and state = 'open' and seen_at <= ?""",
        [session_id, seen_by],
    )


def ripe(db: Database, idle_since: float, most_records: int) -> list[int]:
    """Return the turns that have ended, gone idle or grown long."""
    sql = """select id from turns where state != 'batched' and (
        state = 'closed' or seen_at < ? or ? <= (select count(*) from records
            where turn_id = turns.id and id > batched_through))"""
    return db.column(sql, [idle_since, most_records])


def ready(db: Database, idle_since: float, most_records: int) -> list[int]:
    """Return the ripe turns whose transcript has been read."""
    sql = f"select id from turns where id {AMONG} and not {IS_UNREAD} order by id"
    return db.column(sql, [json.dumps(ripe(db, idle_since, most_records))])


def holding(db: Database, session_id: int, key: str | None, at: float) -> int | None:
    """Return the turn for a record that arrives after later ones.

    A key may be shared by several turns, or have been replaced.
    """
    sql = """select id from turns where session_id = ?1 and key = ?2
        order by (select max(at) from records where turn_id = turns.id and at <= ?3) desc, id
        limit 1"""
    row = db.conn.execute(sql, [session_id, key, at]).fetchone()
    return row[0] if row else going_on(db, session_id, at)


def split(db: Database, turn_id: int, at: float) -> int:
    """Move what happened after `at`, and is not yet distilled, to a new turn. Return that."""
    sql = """insert into turns (session_id, key, seen_at, state)
        select session_id, key, seen_at, iif(state = 'open', 'open', 'closed') from turns
        where id = ?"""
    later = db.conn.execute(sql, [turn_id]).lastrowid or 0
    sql = """update records set turn_id = ?1 where turn_id = ?2 and at > ?3 and batch_id is null
        and id > (select batched_through from turns where id = ?2)"""
    db.execute(sql, [later, turn_id, at])
    close(db, turn_id)
    return later


def close(db: Database, turn_id: int) -> None:
    db.execute("update turns set state = 'closed' where id = ?", [turn_id])


def is_batched(db: Database, turn_id: int) -> bool:
    """Whether all of its records are in batches."""
    sql = f"""select 1 from turns t where id = ? and state = 'batched' and not exists (
        select 1 from records where turn_id = t.id and id > batched_through
            and +kind in {VERBATIM_KINDS})"""
    return db.has(sql, [turn_id])


def batched_through(db: Database, turn_id: int) -> int:
    """Return the id of its last record that is in a batch."""
    sql = "select batched_through from turns where id = ?"
    return db.number(sql, [turn_id])


def mark_batched(db: Database, turn_id: int, through: int) -> None:
    sql = "update turns set state = 'batched', is_studied = 0, batched_through = ? where id = ?"
    db.execute(sql, [through, turn_id])


def under_way(db: Database, project_id: int) -> list[int]:
    """Return the latest turn of each live session, if the agent has not answered it yet."""
    sql = """select id from turns t where id in (
            select (select max(id) from turns where session_id = s.id) from sessions s
            where project_id = ? and ended_at is null and seen_at > ?)
        and (state = 'open' or not exists (select 1 from records
            where turn_id = t.id and +kind = 'reply' and subagent is null and role is null))"""
    return db.column(sql, [project_id, db.clock.now() - 3600])


def has_background_work(db: Database, turn_id: int | None) -> bool:
    sql = "select 1 from records where turn_id = ? and json_extract(call, '$.outcome') = ?"
    return db.has(sql, [turn_id, "background"])


def has_outside_text(db: Database, turn_id: int) -> bool:
    sql = "select 1 from records where turn_id = ? and origin = 'outside'"
    return db.has(sql, [turn_id])


def adopt(db: Database, record_id: int, key: str | None) -> None:
    sql = """update turns set key = ?
        where key is null and id = (select turn_id from records where id = ?)"""
    db.execute(sql, [key, record_id])


def begun_elsewhere(
    db: Database, prompt: Event, texts: set[str], seconds: float
) -> list[tuple[str, str | None]]:
    """Find the prompt in other sessions, under its turn's key or within so many seconds.

    Return the key of each such session, with that of the turn.
    """
    sql = """select s.key, t.key, r.text from records r
        join turns t on t.id = r.turn_id join sessions s on s.id = r.session_id
        where r.id in (select id from records where at between ?1 - ?2 and ?1 + ?2
            union select id from records where turn_id in (select id from turns where key = ?3))
        and +r.kind = 'prompt' and r.role is null and s.key != ?4 and s.agent = ?5"""
    rows = db.conn.execute(sql, [prompt.at, seconds, prompt.turn, prompt.session, prompt.agent])
    # An earlier version may have cut or redacted all but its start in another way.
    starts = {(prompt.turn, text[:30]) for text in texts}
    return [(one, key) for one, key, text in rows if text in texts or (key, text[:30]) in starts]


def undistilled(db: Database, sessions: Iterable[str]) -> list[int]:
    """Return the imported turns of these sessions that came without a summary."""
    sql = f"""select id from turns t where session_id in ({WITH_KEYS}) and state = 'batched'
        and exists (select 1 from records where turn_id = t.id and id > batched_through
            and +kind in ('prompt', 'reply', 'tool'))
        and not exists (select 1 from records where turn_id = t.id and +kind = 'summary'
            and batch_id is null)"""
    return db.column(sql, [json.dumps(list(sessions))])


def was_stored_by_0_1(db: Database, event: Event) -> bool:
    sql = """select 1 from turns t join sessions s on s.id = session_id
        where t.key = ? and s.key = ?
        and t.id <= (select value from counters where name = 'last_turn_of_0_1')"""
    return db.has(sql, [event.turn, event.session])


def work_in_own_checkout(db: Database, turn_id: int) -> tuple[bool, bool]:
    """Return whether the turn has used a file or a folder of its checkout, and edited a file."""
    sql = """select coalesce(path, json_extract(call, '$.folder'), ''), max(changed) from records
        left join record_files on record_id = id
        where turn_id = ? and (path is not null or json_extract(call, '$.action') = 'run')
        group by 1"""
    inside = [changed for path, changed in db.execute(sql, [turn_id]) if not is_outside(path)]
    return bool(inside), any(inside)


def move(db: Database, turn_id: int, session_id: int) -> None:
    db.execute("update turns set session_id = ? where id = ?", [session_id, turn_id])
