"""Which periods have a digest, and which need one. Triggers mark a day when its records change."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from enum import IntEnum

from backtrail.model import Heading, Record
from backtrail.store import records
from backtrail.store.connection import Database


class Level(IntEnum):
    DAY = 0
    WEEK = 1
    MONTH = 2


@dataclass(frozen=True)
class Span:
    """A day, week or month. A week is cut where a month ends, so that it has one parent."""

    project_id: int
    level: Level
    start: date

    @property
    def end(self) -> date:
        """Return the day after the span's last."""
        next_month = (self.start.replace(day=28) + timedelta(4)).replace(day=1)
        next_week = self.start + timedelta(7 - self.start.weekday())
        return (self.start + timedelta(1), min(next_week, next_month), next_month)[self.level]

    @property
    def parent(self) -> "Span | None":
        first, monday = self.start.replace(day=1), self.start - timedelta(self.start.weekday())
        if self.level == Level.DAY:
            return Span(self.project_id, Level.WEEK, max(first, monday))
        return Span(self.project_id, Level.MONTH, first) if self.level == Level.WEEK else None

    @property
    def key(self) -> list[object]:
        return [self.project_id, int(self.level), str(self.start)]


_IS = "project_id = ? and level = ? and start = ?"


def next_stale(db: Database, today: date) -> Span | None:
    """Return the next span to rebuild, children before parents. Today waits until it is over."""
    sql = """select project_id, level, start from digests where stale and start < ?
        order by level, start desc limit 1"""
    row = db.execute(sql, [str(today)]).fetchone()
    return Span(row[0], Level(row[1]), date.fromisoformat(row[2])) if row else None


def children(db: Database, span: Span) -> list[Record]:
    if span.level > Level.DAY:
        where = """r.id in (select record_id from digests
            where project_id = ? and level = ? and start >= ? and start < ?) order by r.at"""
        return records.select(
            db, where, [span.project_id, span.level - 1, str(span.start), str(span.end)]
        )
    midnight = datetime.combine(span.start, time(), UTC).timestamp()
    where = """r.kind in ('summary', 'observation') and r.project_id = ?1
        and r.at between ?2 - 86400 and ?2 + 172800 and r.at + r.utc_offset >= ?2
        and r.at + r.utc_offset < ?2 + 86400 and r.superseded_by is null and r.approved
        order by r.at, r.id"""
    return records.select(db, where, [span.project_id, midnight])


def summaries_in(db: Database, span: Span) -> list[int]:
    since, before = (
        datetime.combine(day, time(), UTC).timestamp() for day in (span.start, span.end)
    )
    sql = """select id from records where kind = 'summary' and project_id = ?1
        and at between ?2 - 86400 and ?3 + 86400
        and at + utc_offset >= ?2 and at + utc_offset < ?3"""
    return db.column(sql, [span.project_id, since, before])


def record_of(db: Database, span: Span) -> int | None:
    return db.value(f"select record_id from digests where {_IS}", span.key)


def mark_built(db: Database, span: Span, record_id: int | None) -> None:
    sql = f"update digests set stale = 0, record_id = ? where {_IS}"
    db.execute(sql, [record_id, *span.key])


def mark_stale(db: Database, span: Span) -> None:
    sql = """insert into digests (project_id, level, start) values (?, ?, ?)
        on conflict do update set stale = 1"""
    db.execute(sql, span.key)


def newest_months(db: Database, project_id: int | None, limit: int) -> list[Heading]:
    own = "?1 is null" if project_id is None else "project_id = ?1"
    where = f"""r.id in (select record_id from digests where {own}
        and level = ?2 and record_id order by start desc limit ?3) order by r.at desc"""
    return records.headings(db, where, [project_id, int(Level.MONTH), limit])
