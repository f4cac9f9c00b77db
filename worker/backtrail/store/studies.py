"""Which turns the rules have studied for lessons and threads, and which a model has read."""

import json
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from backtrail.store.connection import Database
from backtrail.store.schema import AMONG


class Reading(IntEnum):
    UNWANTED = 0
    WANTED = 1  # once enough has gathered
    URGENT = 2
    DONE = 3


class Turn(NamedTuple):
    id: int
    session_id: int
    project_id: int
    seen_at: float
    is_headless: bool
    reading: Reading


_SELECT = """select t.id, session_id, project_id, t.seen_at, headless, reading
    from turns t cross join sessions s on s.id = session_id"""


_UNSTUDIED = """not is_studied and state = 'batched' and not exists (
    select 1 from batches where turn_id = t.id and +state = 'queued')"""


def unstudied(db: Database, limit: int, live_only: bool = False) -> list[Turn]:
    """Return the turns to study, the oldest first, since a thread grows from its start."""
    live = "and exists (select 1 from batches where turn_id = t.id and not +imported)"
    return _turns(db, f"{_UNSTUDIED} {live * live_only} order by t.seen_at limit ?", limit)


def number_unstudied(db: Database) -> int:
    return db.number(f"select count(*) from turns t where {_UNSTUDIED}")


def mark_studied(db: Database, turn_id: int) -> None:
    db.conn.execute("update turns set is_studied = 1 where id = ?", [turn_id])


def was_captured_live(db: Database, turn_id: int) -> bool:
    sql = "select 1 from batches where turn_id = ? and not imported"
    return db.has(sql, [turn_id])


def was_read(db: Database, turn_id: int) -> bool:
    sql = "select 1 from turns where id = ? and reading = ?"
    return db.has(sql, [turn_id, Reading.DONE])


def to_read(db: Database) -> list[Turn]:
    return _turns(db, "reading in (1, 2) order by t.seen_at")


def unread(db: Database, project_id: int | None) -> list[Turn]:
    where = "reading != 3 and not headless and coalesce(project_id = ?, project_id)"
    return _turns(db, f"{where} order by t.seen_at", project_id)


def set_reading(db: Database, turn_ids: Iterable[int], reading: Reading) -> None:
    db.execute(
        f"update turns set reading = ?2 where id {AMONG}", [json.dumps([*turn_ids]), reading]
    )


def read_sources_again(db: Database, ids: list[int]) -> None:
    """Have a model read again the turns behind those of its lessons that are about to go."""
    sql = f"""select source.turn_id from records r join record_sources on record_id = r.id
        join records source on source.id = source_id
        where r.id {AMONG} and +r.kind = 'lesson' and r.made_by = 'model'"""
    set_reading(db, db.column(sql, [json.dumps(ids)]), Reading.URGENT)


def _turns(db: Database, where: str, *values: object) -> list[Turn]:
    return list(map(Turn._make, db.conn.execute(f"{_SELECT} where {where}", values)))
