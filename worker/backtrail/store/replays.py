"""What an import must know in order to store nothing twice, and to distill what it stored."""

import json
from collections.abc import Iterable

from sqlite_utils import Database

from backtrail.edge.event import Event
from backtrail.model import Record

# A hook's clock and the client's differ by less.
SAME_MOMENT = 120

_SESSIONS = "select id from sessions where key in (select value from json_each(?))"


def twin(db: Database, session: str, record: Record, stored_by_change: int) -> int | None:
    """The same message under another uid, as from claude-mem or a client that gave no ids."""
    if record.kind == "tool":
        return None
    sql = """select id from records where session_id in (select id from sessions where key = ?1)
        and at between ?2 - ?3 and ?2 + ?3 and +kind = ?4 and +change <= ?5
        and (text = ?6 or (tool = 'compaction' and tool = ?7))"""
    values = [
        session,
        record.at,
        SAME_MOMENT,
        record.kind,
        stored_by_change,
        record.text,
        record.tool,
    ]
    row = db.conn.execute(sql, values).fetchone()
    return row[0] if row else None


def adopt_turn(db: Database, record_id: int, key: str | None) -> None:
    sql = """update turns set key = ?
        where key is null and id = (select turn_id from records where id = ?)"""
    db.execute(sql, [key, record_id])


def is_of_a_parent(db: Database, event: Event) -> bool:
    """A fork's transcript starts with a copy of another session's turns."""
    sql = "select s.key from turns t join sessions s on s.id = session_id where t.key = ?"
    owners = {row[0] for row in db.conn.execute(sql, [event.turn])}
    return bool(owners) and event.session not in owners


def undistilled_turns(db: Database, sessions: Iterable[str]) -> list[int]:
    """Imported ones that came without a summary."""
    sql = f"""select id from turns t where session_id in ({_SESSIONS}) and state = 'batched'
        and exists (select 1 from records where turn_id = t.id and id > batched_through
            and +kind in ('prompt', 'reply', 'tool'))
        and not exists (select 1 from records where turn_id = t.id and +kind = 'summary'
            and batch_id is null)"""
    return [row[0] for row in db.execute(sql, [json.dumps(list(sessions))])]


def for_rules_only(db: Database, sessions: Iterable[str]) -> list[int]:
    sql = f"""select id from batches where imported = 1
        and turn_id in (select id from turns where session_id in ({_SESSIONS}))"""
    return [row[0] for row in db.execute(sql, [json.dumps(list(sessions))])]


def ask_model_for(db: Database, batch_ids: list[int]) -> None:
    sql = """update batches set imported = 2, state = 'ruled', due_at = 0
        where id in (select value from json_each(?))"""
    db.execute(sql, [json.dumps(batch_ids)])
