"""Who said that one record replaces another. `records.supersede` adds this user's word."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from backtrail.store.connection import Database

ME = ""


class Claim(NamedTuple):
    at: float
    new: str
    old: str
    author: str = ME


def add(db: Database, claim: Claim) -> None:
    """Store a claim from the hub. Its time stands, so that all machines go by the same."""
    sql = """insert into replacements (at, new, old, author, change) values (?, ?, ?, ?, 0)
        on conflict do update set at = excluded.at"""
    db.conn.execute(sql, claim)


def withdraw(db: Database, old: str, new: str) -> None:
    db.execute("delete from replacements where old = ? and new = ? and author = ?", [old, new, ME])


def around(db: Database, uids: Iterable[str]) -> set[Claim]:
    """Return every claim about these records, and about all their other versions."""
    sql = """with recursive version(uid) as (select value from json_each(?)
            union select new from replacements join version on old = uid
            union select old from replacements join version on new = uid)
        select at, new, old, author from version cross join replacements on old = uid"""
    return set(map(Claim._make, db.conn.execute(sql, [json.dumps(list(uids))])))


def own_between(db: Database, after: int, through: int) -> list[Claim]:
    sql = "select at, new, old from replacements where change > ? and change <= ?"
    return [Claim(*row) for row in db.execute(sql, [after, through])]


def with_earlier(db: Database, uid: str) -> list[str]:
    sql = """with recursive earlier(uid) as (
            select ? union select old from replacements join earlier on new = uid)
        select uid from earlier"""
    return db.column(sql, [uid])
