"""Lessons, and the notes that were given a standing."""

import json
from typing import Any

from backtrail.model import Record, Standing
from backtrail.store import records
from backtrail.store.connection import Database
from backtrail.store.filters import CURRENT


def of_topic(db: Database, topic: str) -> list[Record]:
    """Every version in every project, the latest first."""
    return records.select(db, "r.topic = ? order by r.id desc", [topic])


def of_project(
    db: Database, project_id: int | None, standings: tuple[Standing, ...], limit: int
) -> list[Record]:
    """The user's own first, and then the newest. Without a project, those that hold everywhere."""
    where = f"""r.project_id is ? and r.standing in (select value from json_each(?))
        and r.standing is not null and +r.kind != 'thread' and {CURRENT}
        order by r.origin != 'user', r.type = 'procedure' and r.made_by = 'rules', +r.at desc
        limit ?"""
    return records.select(db, where, [project_id, json.dumps(standings), limit])


def projects_of(db: Database, lesson_id: int) -> set[int]:
    """In which its evidence lies."""
    sql = """select distinct project_id from record_sources cross join records on id = source_id
        where record_id = ? and project_id"""
    return {row[0] for row in db.conn.execute(sql, [lesson_id])}


def preferences_elsewhere(db: Database, project_id: int) -> list[Record]:
    where = f"""r.kind = 'lesson' and r.project_id != ? and r.type = 'preference' and {CURRENT}
        and r.made_by = 'model' and r.standing in ('inferred', 'verified')"""
    return records.select(db, where, [project_id])


def set_standing(db: Database, record_id: int, standing: Standing | None, **columns: Any) -> None:
    changes = {"standing": standing, "change": records.next_change(db), **columns}
    names = ", ".join(f"{name} = ?" for name in changes)
    db.execute(f"update records set {names} where id = ?", [*changes.values(), record_id])
