"""Links, pins, what waits for review, and what upkeep looks for."""

import json
import time
from collections.abc import Iterable

from sqlite_utils import Database

from backtrail.model import Heading, Record
from backtrail.store import records


def link(db: Database, record_id: int, uids: Iterable[str]) -> None:
    rows = [(record_id, uid) for uid in uids]
    db.conn.executemany("insert or ignore into record_links values (?, ?)", rows)


def same_note(db: Database, note: Record) -> Record | None:
    """The user's current one that says the same, but for a capital, spacing and a full stop."""

    def plain(text: str) -> str:
        return " ".join((text[:1].lower() + text[1:]).split()).rstrip(".!")

    sql = """select id, text from records where kind = 'note' and project_id is ?
        and superseded_by is null and +author is null
        and length(text) between ?2 / 2 - 2 and ?2 * 2 + 2"""
    rows, wanted = db.execute(sql, [note.project_id, len(note.text)]), plain(note.text)
    return next(iter(records.get(db, [i for i, text in rows if plain(text) == wanted])), None)


def add_files(db: Database, record: Record, note: Record) -> None:
    if new := [use for use in note.files if use.path not in record.paths]:
        record.files += new
        records.rewrite(db, record.id, record)


def set_flag(db: Database, record_id: int, flag: str, value: bool) -> None:
    sql = f"update records set {flag} = ?1, change = ?2 where id = ?3 and {flag} != ?1"
    db.execute(sql, [value, records.next_change(db), record_id])


def propose(db: Database, record_id: int, target_id: int | None) -> None:
    """To supersede the target or, without one, to be pinned."""
    if target_id not in proposals(db, record_id):
        db.execute("insert into proposals values (?, ?)", [record_id, target_id])


def proposals(db: Database, record_id: int) -> list[int | None]:
    sql = "select target_id from proposals where record_id = ?"
    return [row[0] for row in db.execute(sql, [record_id])]


def withdraw(db: Database, record_id: int, target_id: int) -> None:
    db.execute(
        "delete from proposals where record_id = ? and target_id = ?", [record_id, target_id]
    )


def withdraw_all(db: Database, target_id: int) -> None:
    """What approved records ask of it; the others still wait to be trusted."""
    sql = """delete from proposals where target_id = ?
        and exists (select 1 from records where id = record_id and approved)"""
    db.execute(sql, [target_id])


def drop_proposals(db: Database, record_id: int) -> None:
    db.execute("delete from proposals where record_id = ?", [record_id])


def awaiting_review(db: Database) -> list[Heading]:
    where = """r.id in (select id from records where not approved union select record_id
        from proposals) and +r.superseded_by is null order by +r.at"""
    return records.headings(db, where)


def turns_under_way(db: Database, project_id: int) -> list[int]:
    """The latest of each session that has not ended, if the agent has not answered it yet."""
    sql = """select id from turns t where id in (
            select (select max(id) from turns where session_id = s.id) from sessions s
            where project_id = ? and ended_at is null and seen_at > ?)
        and (state = 'open' or not exists (select 1 from records
            where turn_id = t.id and +kind = 'reply' and subagent is null))"""
    return [row[0] for row in db.execute(sql, [project_id, time.time() - 3600])]


def has_outside_text(db: Database, turn_id: int) -> bool:
    sql = "select 1 from records where turn_id = ? and origin = 'outside'"
    return db.execute(sql, [turn_id]).fetchone() is not None


def unmerged_observations(db: Database, stored_before: float, limit: int) -> list[Record]:
    """Of those that were stored since `mark_merged`."""
    where = """r.id > (select value from counters where name = 'merged_through')
        and +r.kind = 'observation' and r.stored_at < ? order by r.id limit ?"""
    return records.select(db, where, [stored_before, limit])


def mark_merged(db: Database, through: int) -> None:
    db.execute("update counters set value = ? where name = 'merged_through'", [through])


def earlier_namesakes(db: Database, observation: Record) -> list[Record]:
    title = " ".join(observation.title.replace('"', " ").split()[:12])
    where = """r.id in (select rowid from records_fts where records_fts match ? and rowid < ?)
        and +r.kind = 'observation' and +r.project_id is ? and r.type is ? and r.author is null
        and +r.superseded_by is null and r.approved and not r.pinned limit 20"""
    values = [f'title: "{title}"', observation.id, observation.project_id, observation.type]
    return records.select(db, where, values)


def inherit_citations(db: Database, record_id: int, duplicate: Record) -> None:
    records.cite(db, record_id, duplicate.sources)
    sql = "insert or ignore into uses select session_id, ?, how, at from uses where record_id = ?"
    db.execute(sql, [record_id, duplicate.id])


def uids_of(db: Database, ids: Iterable[int]) -> dict[int, str]:
    sql = "select r.id, uid from json_each(?) cross join records r on r.id = value"
    return dict(db.execute(sql, [json.dumps(list(ids))]).fetchall())
