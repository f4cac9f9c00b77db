"""Projects, and the folders in which each was seen."""

import json
import secrets
import time
from dataclasses import dataclass

from sqlite_utils import Database

from backtrail.model import Project


@dataclass(frozen=True)
class Checkout:
    project: Project
    root: str
    first_commit: str | None
    remotes: frozenset[str]


def named(db: Database, name: str) -> Project | None:
    row = db.execute("select id, name from projects where name = ?", [name]).fetchone()
    return Project(*row) if row else None


def names(db: Database) -> list[str]:
    return [row[0] for row in db.execute("select name from projects order by name")]


def add(db: Database, name: str) -> Project:
    db.execute("insert into projects (key, name) values (?, ?)", [secrets.token_hex(12), name])
    return Project(db.execute("select last_insert_rowid()").fetchone()[0], name)


def checkouts(db: Database) -> list[Checkout]:
    """The most recently seen first."""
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
        [checkout.project.id, checkout.root, checkout.first_commit, remotes, time.time()],
    )
