"""Threads. The evidence of one is the summaries of its turns."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from backtrail.model import Heading, Record
from backtrail.store import records
from backtrail.store.connection import Database
from backtrail.store.filters import CURRENT
from backtrail.store.schema import AMONG

_OF_A_THREAD = "evidence.topic glob 'thread:*'"
_IS_ATTENDED = "not (select headless from sessions where id = r.session_id)"


class TurnSummary(NamedTuple):
    """What grouping needs of a turn's summary. It reads many, and whole records are slow."""

    id: int
    uid: str
    project_id: int
    session_id: int
    turn_id: int
    at: float
    branch: str | None


def summaries_of_session(db: Database, session_id: int, limit: int) -> list[TurnSummary]:
    """Return its latest ones in the order of time. An order by itself is a lesson, not work."""
    is_an_order = """not exists (select 1 from record_files where record_id = r.id) and exists (
        select 1 from evidence where evidence.topic glob 'order:*'
        and record_id = (select min(source_id) from record_sources where record_id = r.id))"""
    where = f"session_id = ? and +kind = 'summary' and +author is null and not ({is_an_order})"
    return _summaries(db, where, session_id, limit)[::-1]


def summaries_of_topic(db: Database, topic: str, limit: int) -> list[TurnSummary]:
    """Return the thread's summaries, the latest first."""
    where = "id in (select record_id from evidence where topic = ?) and +project_id and +turn_id"
    return _summaries(db, where, topic, limit)


def _summaries(db: Database, where: str, value: object, limit: int) -> list[TurnSummary]:
    sql = f"""select {", ".join(TurnSummary._fields)} from records r where {where} and {CURRENT}
        order by at desc, id desc limit ?"""
    return list(map(TurnSummary._make, db.conn.execute(sql, [value, limit])))


def files_changed(db: Database, summaries: list[TurnSummary]) -> set[str]:
    sql = f"select distinct path from record_files where record_id {AMONG}"
    return set(db.column(sql, [json.dumps([one.id for one in summaries])]))


def newest(db: Database, project_id: int | None, limit: int) -> list[Record]:
    """Return the newest threads of the project or, without one, of all."""
    own = "?1 is null" if project_id is None else "r.project_id = ?1"
    where = f"r.kind = 'thread' and {own} and {CURRENT} order by r.at desc limit ?2"
    return records.select(db, where, [project_id, limit])


def latest_by_rules(db: Database, limit: int) -> list[Record]:
    """Of each project's latest threads, return the open ones that no model has named."""
    where = f"""r.id in (select latest.id from projects cross join records latest on latest.id in (
            select id from records where kind = 'thread' and project_id = projects.id
            order by at desc limit ?))
        and +r.standing = 'open' and +r.made_by = 'rules' and {CURRENT} order by +r.at desc"""
    return records.select(db, where, [limit])


def said_since(db: Database, record: Record, until: float) -> list[Record]:
    """Return what the user has typed since the record, with its own branch's prompts first."""
    where = f"""r.kind = 'prompt' and r.project_id = ? and r.at > ? and r.at <= ?
        and +r.origin = 'user' and {CURRENT}
        order by coalesce(r.branch != ?, false), r.at limit 80"""
    later = records.select(db, where, [record.project_id, record.at, until, record.branch])
    return [prompt for prompt in later if prompt.typed and not prompt.author]


def on_branch(db: Database, project_id: int, branch: str) -> Record | None:
    where = f"""r.kind = 'thread' and r.project_id = ? and r.branch = ? and {CURRENT}
        order by r.at desc limit 1"""
    return records.first(db, where, [project_id, branch])


def holding(db: Database, summaries: Iterable[int]) -> list[Record]:
    """Return the threads that hold these summaries, those with the most first."""
    sql = f"""select r.id from evidence cross join records r on r.topic = evidence.topic
        where record_id {AMONG} and {_OF_A_THREAD} and {CURRENT}
        and +r.project_id = (select project_id from records where id = record_id)
        group by r.id order by count(*) desc, r.at desc"""
    return records.get(db, db.column(sql, [json.dumps(list(summaries))]))


def summaries_between(
    db: Database, project_id: int | None, since: float, before: float
) -> list[Heading]:
    own = "?1 is null" if project_id is None else "r.project_id = ?1"
    where = f"r.kind = 'summary' and {own} and r.at >= ?2 and r.at < ?3"
    return records.headings(db, where, [project_id, since, before])


def topic_on_branch(
    db: Database, summary: TurnSummary, seconds: float, but: list[int]
) -> str | None:
    """Return the topic of the work on the summary's branch that is nearest to it in time."""
    sql = f"""select evidence.topic from records r cross join evidence on record_id = r.id
        where r.id not {AMONG} and kind = 'summary' and project_id = ?2 and branch = ?3
        and at between ?4 - ?5 and ?4 + ?5 and {_OF_A_THREAD} and {_IS_ATTENDED}
        order by abs(at - ?4) limit 1"""
    values = [json.dumps(but), summary.project_id, summary.branch, summary.at, seconds]
    return db.value(sql, values)


def topics_before(db: Database, summary: TurnSummary, seconds: float, limit: int) -> list[str]:
    """Return the topics of the work shortly before the summary, the latest first."""
    sql = f"""select evidence.topic from records r cross join evidence on record_id = r.id
        where kind = 'summary' and project_id = ?1 and at >= ?2 - ?3 and at < ?2
        and {_OF_A_THREAD} and {_IS_ATTENDED} group by 1 order by max(at) desc limit ?4"""
    values = [summary.project_id, summary.at, seconds, limit]
    return db.column(sql, values)


def topic_holding(db: Database, summary_id: int) -> str | None:
    sql = f"select topic from evidence where record_id = ? and {_OF_A_THREAD}"
    return db.value(sql, [summary_id])


def leave_others(db: Database, ids: list[int], topic: str) -> None:
    sql = f"delete from evidence where record_id {AMONG} and {_OF_A_THREAD} and topic != ?2"
    db.execute(sql, [json.dumps(ids), topic])


def files_used(db: Database, turn_ids: list[int]) -> set[str]:
    sql = f"""select distinct path from records cross join record_files on record_id = id
        where turn_id {AMONG}"""
    return set(db.column(sql, [json.dumps(turn_ids)]))


def milestones(db: Database, turn_ids: list[int]) -> list[Record]:
    """Return the turns' plans, the user's refusals, and what may be commits or pull requests."""
    where = f"""r.turn_id {AMONG} and +r.superseded_by is null and (r.role in ('plan', 'refusal')
        or +r.kind = 'prompt' and r.title like 'Plan (%'
        or +r.kind = 'tool' and (r.text like '%git%commit%]%' or r.text like '%r create%'))
        order by r.at, r.id"""
    return records.select(db, where, [json.dumps(turn_ids)])


def remove(db: Database, thread: Record) -> None:
    mark_digests_stale(db, thread)
    records.delete(db, [thread.id])


def mark_digests_stale(db: Database, thread: Record) -> None:
    sql = """update digests set stale = 1
        where record_id in (select record_id from record_sources where source_id = ?)"""
    db.execute(sql, [thread.id])


def is_under_way(db: Database, thread: Record, idle_since: float) -> bool:
    sql = f"""select 1 from records r cross join sessions s on s.id = session_id
        where r.id {AMONG} and ended_at is null and seen_at > ?2"""
    return db.has(sql, [json.dumps(thread.sources), idle_since])
