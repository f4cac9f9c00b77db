"""What each session was told unasked, and what it then did with that."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from backtrail.store import records
from backtrail.store.connection import Database
from backtrail.store.schema import AMONG

Reason = Literal[
    "start",
    "handover",
    "subagent",
    "prompt",
    "file",
    "parallel",
    "reminder",
    "new",
    "hold",
    "error",  # Only earlier releases gave this.
]

_IS_A_USE = "how in ('fetched', 'cited')"
_USED = f"""select count(*) from json_each(i.record_ids) where exists (select 1 from uses
    where session_id = i.session_id and record_id = value and at >= i.at and {_IS_A_USE})"""


@dataclass(frozen=True)
class Injection:
    session_id: int
    subagent: str | None
    at: float
    reason: Reason
    tokens: int
    record_ids: list[int]
    text: str | None = None  # until anything is forgotten, which it might quote


def add(db: Database, told: Injection) -> None:
    is_intact = len(records.uids_of(db, told.record_ids)) == len(told.record_ids)
    sql = """insert into injections (session_id, subagent, at, reason, tokens, record_ids, text)
        values (:session_id, :subagent, :at, :reason, :tokens, :record_ids, :text)"""
    stored = {"record_ids": json.dumps(told.record_ids), "text": told.text if is_intact else None}
    db.conn.execute(sql, vars(told) | stored)


def of_session(db: Database, session_id: int) -> list[Injection]:
    sql = """select subagent, at, reason, tokens, record_ids, text from injections
        where session_id = ? order by id"""
    rows = db.conn.execute(sql, [session_id])
    return [
        Injection(session_id, who, at, why, tokens, json.loads(ids), text)
        for who, at, why, tokens, ids, text in rows
    ]


def quote(db: Database, text: str) -> bool:
    """Whether any entry does. A backup may be from before their words were kept."""
    if "text" not in db["injections"].columns_dict:
        return False
    rows = db.execute("select text from injections where text is not null")
    return any(text.casefold() in told.casefold() for (told,) in rows)


def was_briefed(db: Database, session_id: int) -> bool:
    sql = "select 1 from injections where session_id = ? and reason = 'start'"
    return db.has(sql, [session_id])


def drop_texts(db: Database) -> None:
    db.execute("update injections set text = null where text is not null")


def add_uses(db: Database, session_id: int, ids: Iterable[int], how: str, at: float) -> None:
    db.conn.executemany(
        "insert or replace into uses select ?, id, ?, ? from records where id = ?",
        [(session_id, how, at, record_id) for record_id in ids],
    )


def uses(db: Database, session_id: int) -> list[tuple[int, str, float]]:
    """Return each record that the session fetched or cited, with how and when it last did."""
    sql = f"select record_id, how, at from uses where session_id = ? and {_IS_A_USE}"
    return db.conn.execute(sql, [session_id]).fetchall()


def totals(db: Database) -> dict[str, dict[str, int]]:
    """Return how much was told, and how much of it was used, for each reason."""
    sql = f"""select reason, count(*), sum(tokens), sum(json_array_length(record_ids)),
        sum(case when session_id in (select session_id from uses) then ({_USED}) else 0 end)
        from injections i group by reason"""
    names = ("times", "tokens", "records", "records_used")
    return {reason: dict(zip(names, row, strict=True)) for reason, *row in db.execute(sql)}


class Telling(NamedTuple):
    session_id: int
    at: float
    reason: Reason


def of_records(db: Database, ids: list[int]) -> defaultdict[int, list[Telling]]:
    """Return each time that one of these records was told, by its id, oldest first."""
    sql = f"""select told.value, session_id, at, reason from injections, json_each(record_ids) told
        where told.value {AMONG} order by injections.id"""
    found = defaultdict(list)
    for record_id, *telling in db.execute(sql, [json.dumps(ids)]):
        found[record_id].append(Telling(*telling))
    return found


class Outcome(NamedTuple):
    session_id: int
    at: float
    how: Literal["followed", "ignored", "repeated"]


def set_followed(db: Database, session_id: int, record_id: int, was_followed: bool) -> None:
    """Store whether the agent followed a lesson, since the calls that show it may expire."""
    sql = (
        "delete from uses where session_id = ? and record_id = ? and how in ('followed', 'ignored')"
    )
    db.conn.execute(sql, [session_id, record_id])
    add_uses(db, session_id, [record_id], "followed" if was_followed else "ignored", db.clock.now())


def outcomes(db: Database, ids: list[int]) -> defaultdict[int, list[Outcome]]:
    sql = f"""select record_id, session_id, at, how from uses
        where record_id {AMONG} and not {_IS_A_USE}"""
    found = defaultdict(list)
    for record_id, *outcome in db.execute(sql, [json.dumps(ids)]):
        found[record_id].append(Outcome(*outcome))
    return found
