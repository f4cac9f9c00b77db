"""Which records bear on which topic, and which topics the user does not want.

A topic is a hash, so nothing here has content. Triggers mark one stale when its evidence changes.
"""

import json
from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple

from backtrail.base.uids import stable_uid
from backtrail.store import tombstones
from backtrail.store.connection import Database
from backtrail.store.schema import AMONG

_VERDICTS = ("pinned", "closed", "rejected", "verified")


class Piece(NamedTuple):
    id: int
    project_id: int
    session_id: int
    turn_id: int
    at: float
    failed: bool


def topic_of(sort: str, *parts: object) -> str:
    return f"{sort}:{stable_uid(*parts)}"


def sort_of(topic: str) -> str:
    return topic.partition(":")[0]


def add(db: Database, topic: str, ids: Iterable[int]) -> None:
    db.conn.executemany("insert or ignore into evidence values (?, ?)", [(topic, i) for i in ids])


def pieces(db: Database, topic: str) -> list[Piece]:
    """Return the topic's evidence, the newest first, without what the user has rewound."""
    sql = """select id, project_id, session_id, turn_id, at, failed from evidence
        cross join records on id = record_id where evidence.topic = ? and superseded_by is null
        and approved and project_id and turn_id order by at desc, id desc"""
    return list(map(Piece._make, db.conn.execute(sql, [topic])))


def mark_stale(db: Database, topic: str) -> None:
    db.conn.execute("insert or ignore into stale_topics values (?)", [topic])


def stale(db: Database, limit: int) -> list[str]:
    """Return the topics to rebuild. Threads come first, since a briefing opens with one."""
    sql = "select topic from stale_topics order by topic not like 'thread:%' limit ?"
    return db.column(sql, [limit])


def mark_built(db: Database, topic: str) -> None:
    db.conn.execute("delete from stale_topics where topic = ?", [topic])


def ban(db: Database, ids: Iterable[int]) -> None:
    """Ban the topics of these records. A ban is a tombstone, so it outlasts a restore."""
    for mark in _marks(db, ids):
        db.conn.execute(
            "insert or replace into tombstones values (?, ?, 0)", [mark, db.clock.now()]
        )


def without_their_sources(db: Database, going: list[int]) -> list[int]:
    """Return the lessons and threads among them that go while all their sources stay."""
    sql = f"""select id from records r where id {AMONG} and topic is not null and not exists (
        select 1 from record_sources where record_id = r.id and +source_id {AMONG})"""
    return db.column(sql, [json.dumps(going)])


def keep_verdicts(db: Database, ids: list[int]) -> None:
    """Save the user's verdicts on records that are about to go, for those that replace them."""
    sql = f"""select topic, project_id, pinned, standing = 'closed', standing = 'rejected',
        standing = 'verified' and origin = 'user' from records
        where id {AMONG} and topic is not null and superseded_by is null"""
    for topic, project_id, *given in db.execute(sql, [json.dumps(ids)]).fetchall():
        for verdict in compress(_VERDICTS, given):
            tombstones.bury(db, _mark(db, topic, project_id, verdict))


def take_verdicts(db: Database, topic: str, project_id: int | None) -> list[str]:
    marks = {verdict: _mark(db, topic, project_id, verdict) for verdict in _VERDICTS}
    sql = "delete from tombstones where uid = ?"
    return [verdict for verdict, mark in marks.items() if db.conn.execute(sql, [mark]).rowcount]


def was_rejected(db: Database, topic: str, project_id: int | None) -> bool:
    """Return whether a rejected lesson was erased with a source, and is to be listed again."""
    return bool(tombstones.times_of(db, [_mark(db, topic, project_id, "rejected")]))


def has_order(db: Database, prompt_id: int) -> bool:
    sql = "select 1 from evidence where record_id = ? and topic glob 'order:*'"
    return db.has(sql, [prompt_id])


def lift_ban(db: Database, ids: Iterable[int]) -> None:
    db.execute(f"delete from tombstones where uid {AMONG}", [json.dumps(_marks(db, ids))])


def banned_at(db: Database, topic: str, project_id: int | None) -> float:
    """Return when the topic was banned, or 0 if it was not."""
    return max(tombstones.times_of(db, [_mark(db, topic, project_id)]), default=0)


def banned_in_force(db: Database) -> list[int]:
    """Return the lessons of a restored backup that were rejected after it was made."""
    sql = """select id, topic, project_id from records where topic is not null and +kind = 'lesson'
        and standing != 'rejected' and superseded_by is null"""
    return [i for i, *topic in db.execute(sql).fetchall() if banned_at(db, *topic)]


def follow_merge(db: Database, project_id: int, into: int) -> None:
    sql = """select e.topic from records r join evidence e on record_id = r.id where project_id = ?1
        union select topic from records where project_id = ?1 and topic is not null"""
    for (topic,) in db.execute(sql, [project_id]).fetchall():
        mark_stale(db, topic)
        if banned_at(db, topic, project_id):
            tombstones.bury(db, _mark(db, topic, into))


def _marks(db: Database, ids: Iterable[int]) -> list[str]:
    sql = f"select topic, project_id from records where id {AMONG} and topic is not null"
    return [_mark(db, *row) for row in db.execute(sql, [json.dumps(list(ids))]).fetchall()]


def _mark(db: Database, topic: str, project_id: int | None, verdict: str = "unwanted") -> str:
    key = db.conn.execute("select key from projects where id = ?", [project_id]).fetchone()
    return stable_uid(verdict, topic, key)
