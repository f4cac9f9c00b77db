"""Counts, for the viewer's charts."""

from typing import NamedTuple

from backtrail.store.connection import Database


class ProjectSize(NamedTuple):
    name: str
    records: int
    sessions: int
    last_at: float | None


def project_sizes(db: Database) -> list[ProjectSize]:
    """Return the size of each project, the most recently active first."""
    rows = db.execute("""select name, coalesce(project_sizes.records, 0),
        (select count(*) from sessions where project_id = p.id),
        (select max(at) from records where project_id = p.id)
        from projects p left join project_sizes on project_sizes.id = p.id order by 4 desc""")
    return list(map(ProjectSize._make, rows))


def records_by_day(db: Database, project_id: int) -> dict[str, int]:
    sql = """select date(at, 'unixepoch', 'localtime'), count(*) from records
        where project_id = ? group by 1"""
    return dict(db.execute(sql, [project_id]).fetchall())


def kinds_of_work(db: Database, project_id: int) -> list[tuple[str, int]]:
    sql = """select type, count(*) from records where kind in ('observation', 'note')
        and project_id = ? and superseded_by is null and type is not null
        group by 1 order by 2 desc"""
    return db.execute(sql, [project_id]).fetchall()


def busiest_files(db: Database, project_id: int, limit: int) -> list[tuple[str, int]]:
    sql = """select path, count(*) from records r indexed by records_by_project
        cross join record_files on record_id = r.id where project_id = ? and superseded_by is null
        and +kind != 'thread' group by 1 order by 2 desc, 1 limit ?"""
    return db.execute(sql, [project_id, limit]).fetchall()


def turns_by_day(db: Database, project_id: int | None) -> list[tuple[str, int, int]]:
    """Count the turns that a person began, by their day and by whether a model has read them."""
    sql = """select date(t.seen_at, 'unixepoch', 'localtime'), reading, count(*)
        from sessions s cross join turns t on session_id = s.id
        where not headless and coalesce(project_id = ?, true) group by 1, 2"""
    return db.execute(sql, [project_id]).fetchall()


def tokens_by_day(db: Database, since: str) -> dict[str, int]:
    sql = "select day, sum(input_tokens + output_tokens) from model_calls where day >= ? group by 1"
    return dict(db.execute(sql, [since]).fetchall())
