"""Queries over records. Filters are part of the SQL, so they apply before any limit."""

import json
from dataclasses import dataclass, replace
from typing import Any

from sqlite_utils import Database

from backtrail.model import Heading
from backtrail.store.records import headings

OWN = "(you)"


@dataclass(frozen=True)
class Filters:
    """A record must pass them all. Notes that hold everywhere belong to every project."""

    project_id: int | None = None
    labels: tuple[frozenset[str], ...] = ()  # its kind or its type is in each of these sets
    file: str | None = None
    concept: str | None = None
    since: float | None = None
    before: float | None = None
    as_of: float | None = None
    agent: str | None = None
    author: str | None = None  # or OWN
    session_id: int | None = None

    def within(self, since: float, before: float) -> "Filters":
        return replace(
            self, since=max(since, self.since or since), before=min(before, self.before or before)
        )

    def sql(self, superseded_too: bool = False) -> tuple[str, list[Any]]:
        tests: list[tuple[Any, ...]] = []
        if superseded_too:
            tests.append(("true",))
        elif self.as_of is None:
            tests.append(("r.superseded_by is null",))
        else:
            believed = "r.at < ? and (r.superseded_at is null or r.superseded_at >= ?)"
            tests.append((believed, self.as_of, self.as_of))
        if self.project_id is not None:
            tests.append(("(+r.project_id = ? or +r.project_id is null)", self.project_id))
        if not any("digest" in labels for labels in self.labels):  # they only repeat others
            tests.append(("+r.kind != 'digest'",))
        for labels in self.labels:
            marks = ", ".join("?" * len(labels))
            tests.append((f"(+r.kind in ({marks}) or r.type in ({marks}))", *labels, *labels))
        if self.file:
            # The whole path, its last parts, or a folder that holds it.
            has_file = """r.id in (select record_id from record_files
                where instr('/' || path || '/', ?))"""
            tests.append((has_file, f"/{self.file.strip('/')}/"))
        if self.concept:
            # SQLite lowers ASCII letters only, so the word is also tried as it was given.
            has_concept = """exists (select 1 from json_each(r.concepts)
                where lower(value) in (?, lower(?)))"""
            tests.append((has_concept, self.concept.lower(), self.concept))
        if self.agent:
            tests.append(("r.agent = ?", self.agent))
        if self.author:
            tests.append(
                ("r.author is null",) if self.author == OWN else ("r.author = ?", self.author)
            )
        if self.session_id:
            tests.append(("r.session_id = ?", self.session_id))
        if self.since is not None:
            tests.append(("r.at >= ?", self.since))
        if self.before is not None:
            tests.append(("r.at < ?", self.before))
        return " and ".join(test[0] for test in tests), [v for test in tests for v in test[1:]]


def by_time(
    db: Database,
    filters: Filters,
    limit: int,
    offset: int = 0,
    oldest_first: bool = False,
    match: str | None = None,
) -> list[Heading]:
    where, values = filters.sql()
    if match:
        where += " and r.id in (select rowid from records_fts where records_fts match ?)"
        values.append(match)
    order = "r.at, r.id" if oldest_first else "r.at desc, r.id desc"
    return headings(db, f"{where} order by {order} limit ? offset ?", [*values, limit, offset])


def passing(db: Database, ids: list[int], filters: Filters) -> list[int]:
    where, values = filters.sql()
    sql = f"select r.id from json_each(?) j cross join records r on r.id = j.value where {where}"
    return [row[0] for row in db.conn.execute(sql, [json.dumps(ids), *values])]


def by_ids(db: Database, ids: list[int]) -> list[Heading]:
    found = headings(db, "r.id in (select value from json_each(?))", [json.dumps(ids)])
    position = {record_id: index for index, record_id in enumerate(ids)}
    return sorted(found, key=lambda heading: position[heading.id])


def beside(
    db: Database, anchor: Heading, project_id: int | None, count: int, later: bool
) -> list[Heading]:
    """The records just before or after one, oldest first."""
    sign, order = (">", "asc") if later else ("<", "desc")
    where = f"""r.project_id is ? and (r.at, r.id) {sign} (?, ?) and r.superseded_by is null
        and +r.kind != 'digest' order by r.at {order}, r.id {order} limit ?"""
    found = headings(db, where, [project_id, anchor.at, anchor.id, count])
    return found if later else found[::-1]


def newest_of_kind(db: Database, project_id: int | None, kind: str, limit: int) -> list[Heading]:
    where = """r.kind = ? and r.project_id is ? and r.superseded_by is null and r.approved
        order by r.at desc, r.id desc limit ?"""
    return headings(db, where, [kind, project_id, limit])


def undistilled(db: Database, project_id: int, limit: int) -> list[Heading]:
    """The prompts and replies of turns that have no summary yet."""
    where = """r.turn_id in (
            select id from turns where state != 'batched'
            union select turn_id from batches where state = 'queued')
        and not exists (select 1 from records where turn_id = r.turn_id and +kind = 'summary')
        and +r.project_id = ? and +r.kind in ('prompt', 'reply') and r.subagent is null
        order by +r.at desc limit ?"""
    return headings(db, where, [project_id, limit])
