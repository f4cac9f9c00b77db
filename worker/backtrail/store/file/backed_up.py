"""Records that a backup holds and the database does not: expired ones, or those a restore undid."""

import json
from dataclasses import dataclass

from backtrail.model import Heading
from backtrail.store import erasing, hidden_records, projects, sessions
from backtrail.store.connection import Database
from backtrail.store.schema import AMONG


@dataclass(frozen=True)
class Wanted:
    """What to forget, in terms that hold in every copy of the database."""

    ids: list[int]
    project: str | None
    session: str | None
    text: str | None


@dataclass(frozen=True)
class ProjectKeys:
    """The projects of the database as it is now, by which those of a backup are recognised."""

    by_name: dict[str, str]
    former_names: list[str]  # of the project to forget


def project_keys(db: Database, name: str | None) -> ProjectKeys:
    former = projects.former_names(db, name or "")
    return ProjectKeys(dict(db.execute("select name, key from projects").fetchall()), former)


def find(backup: Database, wanted: Wanted, keys: ProjectKeys) -> list[Heading]:
    """Return the wanted records of a backup. It reads only columns that every release has."""
    session = wanted.session and sessions.whole_key(backup, wanted.session)
    session_ids = sessions.ids_of(backup, session) if session else None
    project_ids = _projects(backup, wanted.project, keys) if wanted.project else [None]
    hidden = hidden_records.every(backup)
    if wanted.ids:
        ids, rows = wanted.ids, [one.row for one in hidden if one.id in wanted.ids]
    else:
        ids = [i for p in project_ids for i in erasing.ids_where(backup, p, session, wanted.text)]
        rows = [
            one.row
            for one in hidden
            if one.holds(wanted.text or "")
            and (not wanted.project or one.row["project_id"] in project_ids)
            and (session_ids is None or one.row["session_id"] in session_ids)
        ]
    sql = f"select id, uid, kind, type, title, at, session_id from records where id {AMONG}"
    rows += backup.query(sql, [json.dumps(ids)])
    session_keys = dict(backup.execute("select id, key from sessions").fetchall())
    return [
        Heading(
            **{name: row[name] for name in ("id", "uid", "kind", "type", "title", "at")},
            session=session_keys.get(row["session_id"]),
        )
        for row in rows
    ]


def _projects(backup: Database, name: str, keys: ProjectKeys) -> list[int | None]:
    """Return that project, and any of its names that were since merged into it or undone."""
    return [
        project_id
        for project_id, key, called in backup.execute("select id, key, name from projects")
        if key == keys.by_name.get(name)
        or (called in (name, *keys.former_names) and key not in keys.by_name.values())
    ]
