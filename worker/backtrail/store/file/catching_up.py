"""Bringing a copy of the database in line with what has happened since it was made."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from backtrail.events.masks import PRIVATE
from backtrail.model import Record
from backtrail.store import (
    batches,
    erasing,
    evidence,
    hidden_records,
    lessons,
    records,
    shares,
    tombstones,
)
from backtrail.store.connection import Database
from backtrail.store.schema import AMONG

# What only expired stays in a copy: it expires there too, unless the clock was wrong.
FINAL_TOMBSTONES = """select uid, at from tombstones where not has_expired
    and uid not in (select json_extract(rows, '$.records[0].uid') from hidden)"""


@dataclass(frozen=True)
class Changes:
    """What has happened to the database, which an older copy of it must respect."""

    tombstones: list[tuple[str, float]] = field(default_factory=list)
    projects: list[str] | None = None  # the keys of those that still exist, if that is known
    last_id: int = 0
    last_change: int = 0
    hidden: list[str] = field(default_factory=list)  # uids, which a person may yet restore
    on_hubs: list[shares.OnHub] = field(default_factory=list)
    masked: list[Record] = field(default_factory=list)  # A copy may have them unmasked.


def changes(db: Database) -> Changes:
    keys = db.column("select key from projects")
    hidden = [one.row["uid"] for one in hidden_records.every(db) if one.was_named]
    where = (
        "r.id in (select rowid from records_fts('private')) and instr(title || text || terms, ?)"
    )
    masked = records.select(db, where, [PRIVATE])
    final = db.execute(FINAL_TOMBSTONES).fetchall()
    return Changes(final, keys, *marks(db), hidden, shares.on_hubs(db), masked)


def marks(db: Database) -> tuple[int, int]:
    """Return the last id that was given out, and the change counter."""
    last_id = db.number("select seq from sqlite_sequence where name = 'records'")
    return last_id, records.last_change(db)


def catch_up(db: Database, now: Changes, note_share: Callable[[float], object]) -> None:
    for on_hub in now.on_hubs:
        shares.recall_hub(db, on_hub)
    for masked in now.masked:
        if old := records.with_uid(db, masked.uid):
            texts = ("title", "text", "call", "facts", "concepts", "files")
            if (new := replace(old, **{name: getattr(masked, name) for name in texts})) != old:
                records.rewrite(db, old.id, new)
    db.conn.executemany("insert or replace into tombstones values (?, ?, 0)", now.tombstones)
    sql = "select id from tombstones cross join records using (uid) where not has_expired"
    forgotten = db.column(sql)
    ids = [*forgotten, *erasing.made_from(db, forgotten)]
    sql = f"select distinct turn_id from records where id {AMONG} and turn_id"
    turns = db.column(sql, [json.dumps(ids)])
    erasing.remove(db, ids, note_share=note_share)
    final = {uid for uid, _ in now.tombstones}
    erasing.erase_traces(
        db, [*ids, *(h.id for h in hidden_records.every(db) if h.row["uid"] in final)]
    )
    if named := [record_id for uid in now.hidden if (record_id := records.id_of(db, uid))]:
        hidden_records.hide(db, named)
    for lesson_id in evidence.banned_in_force(db):
        lessons.set_standing(db, lesson_id, "rejected", pinned=False)
    batches.never_distill_again(db, turns)
    sessions = db.execute("select id, key from sessions").fetchall()
    erasing.drop_empty_sessions(db, [i for i, key in sessions if tombstones.forgotten_at(db, key)])
    sql = """select id from projects where key not in (select value from json_each(?))
        and not exists (select 1 from records where project_id = projects.id)"""
    if now.projects is not None:
        for project_id in db.column(sql, [json.dumps(now.projects)]):
            erasing.drop_if_empty(db, project_id, None)
    last_id, last_change = map(max, marks(db), (now.last_id, now.last_change))
    db.execute("delete from sqlite_sequence where name = 'records'")
    db.execute("insert into sqlite_sequence values ('records', ?)", [last_id])
    db.execute(
        "update counters set value = ? where name in ('change', 'removal')", [last_change + 1]
    )
    erasing.set_unscrubbed(db, False)  # the caller rewrites the file
