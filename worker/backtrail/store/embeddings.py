"""Vectors, and which of them the index holds. A row has those of its record's passages, end to end.

Each build of the index is a generation. A row of an older one is still to be indexed, so starting
afresh changes no row, and a row that failed cannot be skipped.
"""

import json
from collections import defaultdict
from dataclasses import dataclass

from backtrail.store.connection import Database
from backtrail.store.filters import Filters

_NOW = "(select value from counters where name = 'generation')"
_INDEXED = f"e.generation = {_NOW} and e.vector is not null"


@dataclass
class Pending:
    id: int
    project_id: int
    change: int
    vector: bytes | None  # None unless the present model made it


def generation(db: Database) -> int:
    return db.counter("generation")


def begin_generation(db: Database) -> int:
    # By the clock, so that a restored database does not repeat a number.
    sql = "update counters set value = max(value + 1, ?) where name = 'generation'"
    db.execute(sql, [int(db.clock.now() * 1e6)])
    return generation(db)


def pending(db: Database, model: str, limit: int) -> list[Pending]:
    """Return the next records to index: new ones before older generations, newest first."""
    oldest = f"select min(generation) from embeddings where generation < {_NOW}"
    sql = f"""select record_id, project_id, change, iif(model = ?, vector, null) from embeddings
        where generation = ({oldest}) order by at desc limit ?"""
    return [Pending(*row) for row in db.conn.execute(sql, [model, limit])]


def save(db: Database, rows: list[Pending], model: str) -> None:
    """Store the vectors. A record that was rewritten meanwhile stays pending."""
    db.conn.executemany(
        f"""update embeddings set generation = {_NOW}, model = ?, vector = ?
        where record_id = ? and change = ?""",
        [(model, row.vector, row.id, row.change) for row in rows],
    )


def backlog(db: Database, up_to: int = -1) -> int:
    sql = f"select count(*) from (select 1 from embeddings where generation < {_NOW} limit ?)"
    return db.number(sql, [up_to])


def total_bytes(db: Database) -> int:
    return db.number("select total(length(vector)) from embeddings")


def failed(db: Database) -> int:
    sql = f"select count(*) from embeddings where vector is null and generation = {_NOW}"
    return db.number(sql)


def retry_failed(db: Database) -> None:
    db.execute("update embeddings set generation = 0 where vector is null and generation > 0")


def samples(db: Database, limit: int) -> list[tuple[int, bytes]]:
    """Return vectors that the index must hold, with their projects: some new, some random."""
    some = f"select record_id from embeddings where generation = {_NOW} order by {{}} limit ?1"
    sql = f"""select project_id, vector from embeddings where vector is not null and
        (record_id in ({some.format("at desc")}) or record_id in ({some.format("random()")}))"""
    return db.execute(sql, [limit]).fetchall()


def indexed_sizes(db: Database, filters: Filters) -> dict[int, dict[int, int]]:
    """Return the bytes of the vectors that pass the filters, by project and record."""
    where, values = filters.sql()
    sql = f"""select e.project_id, r.id, length(e.vector) from records r
        cross join embeddings e on e.record_id = r.id where {where} and {_INDEXED}"""
    sizes: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for project_id, record_id, size in db.conn.execute(sql, values):
        sizes[project_id][record_id] = size
    return dict(sizes)


def vectors(db: Database, ids: list[int], model: str) -> dict[int, bytes]:
    sql = """select record_id, vector from json_each(?) cross join embeddings on record_id = value
        where model = ? and vector is not null"""
    return dict(db.conn.execute(sql, [json.dumps(ids), model]).fetchall())
