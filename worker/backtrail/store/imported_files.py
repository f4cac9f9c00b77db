"""Transcripts that were imported whole, each by a hash of all that decides what it gives.

A row goes when any record of its session does, so that the next import reads the file again.
"""

import json
from collections import Counter
from typing import NamedTuple

from backtrail.store.connection import Database


class Outcome(NamedTuple):
    session: str
    skipped: Counter[str]  # what reading it again would report


def outcome(db: Database, stamp: str) -> Outcome | None:
    sql = """select key, skipped from imported_files join sessions s on s.id = session_id
        where stamp = ?"""
    row = db.execute(sql, [stamp]).fetchone()
    return Outcome(row[0], Counter(json.loads(row[1]))) if row else None


def note(db: Database, stamp: str, session: str, skipped: Counter[str]) -> None:
    """Note that a file was imported.

    A session that lies in several projects is not noted, since the row could follow only one.
    """
    sql = """insert or replace into imported_files select ?, min(id), ? from sessions
        where key = ? group by key having count(*) = 1"""
    db.execute(sql, [stamp, json.dumps(skipped), session])
