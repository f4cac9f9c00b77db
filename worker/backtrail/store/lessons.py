"""Lessons, and the notes that were given a standing."""

import json
from typing import Any

from backtrail.model import Record, Standing
from backtrail.store import records
from backtrail.store.connection import Database
from backtrail.store.filters import CURRENT, NOT_DROPPED
from backtrail.store.schema import AMONG

# This is word for word the condition of the index `records_with_triggers`.
_HAS_TRIGGER = "json_extract(details, '$.lesson.when') is not null"


def of_topic(db: Database, topic: str) -> list[Record]:
    """Return every version in every project, the latest first."""
    return records.select(db, "r.topic = ? order by r.id desc", [topic])


def of_project(
    db: Database, project_id: int | None, standings: tuple[Standing, ...], limit: int
) -> list[Record]:
    """Return its lessons, or without a project the profile's. The user's own come first."""
    where = f"""r.project_id is ? and r.standing in (select value from json_each(?))
        and r.standing is not null and +r.kind != 'thread' and {CURRENT}
        order by r.origin != 'user', r.type = 'decision', r.made_by = 'rules', +r.at desc
        limit ?"""
    return records.select(db, where, [project_id, json.dumps(standings), limit])


def unapproved(db: Database, project_id: int | None) -> list[Record]:
    where = """r.id in (select id from records where not approved) and +r.kind = 'lesson'
        and +r.project_id is ? and +r.superseded_by is null
        and +r.standing not in ('rejected', 'retired')"""
    return records.select(db, where, [project_id])


def with_triggers(db: Database, project_id: int | None) -> list[Record]:
    """Return the project's and the profile's that may be told. Without a project, those of all."""
    where = f"""r.id in (select id from records where {_HAS_TRIGGER}
            and (?1 is null or project_id is null or project_id = ?1))
        and {NOT_DROPPED} and {CURRENT}"""
    return records.select(db, where, [project_id])


def learned_since(db: Database, project_id: int, since: float) -> list[Record]:
    """Return those that were stored since then, from what the user had said within a day."""
    where = f"""r.kind = 'lesson' and r.project_id = ?1 and r.at > ?2 - 86400 and +r.stored_at >= ?2
        and (+r.made_by = 'model' or +r.type = 'preference')
        and +r.standing in ('inferred', 'verified') and {CURRENT}"""
    return records.select(db, where, [project_id, since])


def count_new(db: Database, project_id: int, session_id: int) -> int:
    """Count the lessons that are newer than the first record of the session before this one."""
    before = """select max(id) from sessions s where project_id = ?1 and id < ?2 and not headless
        and exists (select 1 from turns where session_id = s.id)"""
    sql = f"""select count(*) from records r where kind = 'lesson' and project_id = ?1
        and standing in ('inferred', 'verified', 'tentative') and {CURRENT}
        and +id > (select min(+id) from records where session_id = ({before}))"""
    return db.number(sql, [project_id, session_id])


def enforced(db: Database) -> list[Record]:
    return [lesson for lesson in with_triggers(db, None) if lesson.is_enforced]


def trigger_stamp(db: Database) -> tuple[int, int]:
    """Return a value that changes with any record that has a trigger."""
    sql = f"""select count(*), total(change) from records indexed by records_with_triggers
        where {_HAS_TRIGGER}"""
    return tuple(db.conn.execute(sql).fetchone())


def prompts_and_calls(db: Database, session_id: int) -> list[Record]:
    where = """r.session_id = ? and +r.kind in ('prompt', 'tool') and +r.superseded_by is null
        order by r.at, r.id"""
    return records.select(db, where, [session_id])


def latest_commands(db: Database, project_id: int, word: str = "") -> list[Record]:
    """Return the latest shell commands that worked, or only those whose record has the word."""
    where = """r.kind = 'tool' and r.project_id = ? and not r.failed and instr(r.text, ?)
        and json_extract(call, '$.action') = 'run' and json_extract(call, '$.outcome') is null
        order by r.at desc limit 2000"""
    return records.select(db, where, [project_id, word])


def prompts_with(db: Database, project_id: int, word: str) -> list[Record]:
    where = f"""r.kind = 'prompt' and r.project_id = ? and instr(r.text, ?) and {CURRENT}
        and r.author is null order by r.at desc limit 200"""
    return records.select(db, where, [project_id, word])


def citing(db: Database, source_ids: list[int]) -> list[Record]:
    where = f"""r.id in (select record_id from record_sources where source_id {AMONG})
        and +r.kind = 'lesson' and {CURRENT}"""
    return records.select(db, where, [json.dumps(source_ids)])


def projects_of(db: Database, lesson_id: int) -> set[int]:
    """Return the projects in which the lesson's evidence lies."""
    sql = """select distinct project_id from record_sources cross join records on id = source_id
        where record_id = ? and project_id"""
    return set(db.column(sql, [lesson_id]))


def set_standing(db: Database, record_id: int, standing: Standing | None, **columns: Any) -> None:
    changes = {"standing": standing, "change": records.next_change(db), **columns}
    names = ", ".join(f"{name} = ?" for name in changes)
    db.execute(f"update records set {names} where id = ?", [*changes.values(), record_id])
