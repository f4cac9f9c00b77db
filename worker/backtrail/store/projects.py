"""Projects, and the folders in which each was seen."""

import json
import secrets
from dataclasses import dataclass

from backtrail.base.git import Lineage
from backtrail.model import Project
from backtrail.store import evidence, records, schema
from backtrail.store.connection import Database

# This first commit says that git could not be asked. None says that there is no commit.
UNKNOWN = ""


@dataclass(frozen=True)
class Checkout:
    project: Project
    root: str
    first_commit: str | None
    remotes: frozenset[str]

    @property
    def lineage(self) -> Lineage:
        return Lineage(self.first_commit, self.remotes)


def named(db: Database, name: str) -> Project | None:
    row = db.execute("select id, name from projects where name = ?", [name]).fetchone()
    return Project(*row) if row else None


def ids(db: Database) -> list[int]:
    return db.column("select id from projects")


def names(db: Database) -> list[str]:
    return db.column("select name from projects order by name")


def add(db: Database, name: str) -> Project:
    sql = "insert into projects (key, name) values (?, ?)"
    return Project(db.execute(sql, [secrets.token_hex(12), name]).lastrowid or 0, name)


def checkouts(db: Database) -> list[Checkout]:
    """Return every checkout, the most recently seen first."""
    rows = db.execute("""select p.id, p.name, root, first_commit, remotes
        from checkouts join projects p on p.id = project_id order by seen_at desc""")
    return [
        Checkout(Project(project_id, name), root, commit, frozenset(json.loads(remotes)))
        for project_id, name, root, commit, remotes in rows
    ]


def save_checkout(db: Database, checkout: Checkout) -> None:
    remotes = json.dumps(sorted(checkout.remotes))
    db.execute(
        "insert or replace into checkouts values (?, ?, ?, ?, ?)",
        [checkout.project.id, checkout.root, checkout.first_commit, remotes, db.clock.now()],
    )


def former_names(db: Database, name: str) -> list[str]:
    sql = "select f.name from former_names f join projects p on p.id = project_id where p.name = ?"
    return db.column(sql, [name])


def rename(db: Database, project_id: int, name: str) -> None:
    db.execute("insert into former_names select id, name from projects where id = ?", [project_id])
    db.execute("update projects set name = ? where id = ?", [name, project_id])


def merge(db: Database, project_id: int, into: int) -> None:
    """Move one project into another.

    Its digests are built anew, and a session that was in both becomes one.
    """
    pair = [project_id, into]
    evidence.follow_merge(db, project_id, into)
    db.execute("delete from records where kind = 'digest' and project_id = ?", [project_id])
    sql = """select old.id, new.id from sessions old join sessions new using (key, agent)
        where old.project_id = ? and new.project_id = ?"""
    for old, new in db.execute(sql, pair).fetchall():
        schema.repoint(db, "sessions", old, new)
        db.execute("delete from sessions where id = ?", [old])
    for record_id in db.column("select id from records where project_id = ?", [project_id]):
        sql = "update records set project_id = ?, change = ? where id = ?"
        db.execute(sql, [into, records.next_change(db), record_id])
    db.execute("insert into former_names select id, name from projects where id = ?", [project_id])
    # Nobody has agreed to share the other project in this one's place.
    schema.repoint(db, "projects", project_id, into, but=("digests", "shares"))
    is_its = "json_extract(rows, '$.records[0].project_id') = ?1"
    moved = "json_set(rows, '$.records[0].project_id', ?2)"
    db.execute(f"update hidden set rows = {moved} where {is_its}", pair)
    db.execute("delete from digests where project_id = ?", [project_id])
    db.execute("delete from project_sizes where id = ?", [project_id])
    db.execute("delete from projects where id = ?", [project_id])


def size(db: Database, project_id: int | None) -> int:
    sql = "select total(records) from project_sizes where ?1 is null or id in (?1, 0)"
    return db.number(sql, [project_id])
