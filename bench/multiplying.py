"""A large store from copies of a small one, since capturing a million records takes hours."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from backtrail.clock import Clock
from backtrail.store.database import Store

YEARS = 5
SIDE_PROJECT = 2

_STEP = "(select max(id) from seed.{}) * :copy"
_RECORD, _SESSION, _TURN, _BATCH = (
    f"{{}} + {_STEP.format(table)}" for table in ("records", "sessions", "turns", "batches")
)
_NAME = "{} || '-' || :copy"
_TIME = ":now - (:now - {} + :span * (:copies - 1 - :copy)) * :squeeze"
# Each copy has threads and orders of its own. Habits and commands only gather more evidence.
_IS_NEW = "(topic glob 'thread:*' or topic glob 'order:*')"
_TOPIC = f"iif({_IS_NEW}, topic || '-' || :copy, topic)"
_IS_COPIED = f"kind != 'digest' and (topic is null or {_IS_NEW} or :copy = :copies - 1)"
_OF_A_COPIED = f"record_id in (select id from seed.records where {_IS_COPIED})"

_CHANGED = {
    **dict.fromkeys(("record_id", "source_id", "superseded_by", "change"), _RECORD),
    **dict.fromkeys(("first_id", "last_id", "batched_through"), _RECORD),
    **dict.fromkeys(("at", "stored_at", "started_at", "seen_at", "ended_at"), _TIME),
    **dict.fromkeys(("uid", "key", "title"), _NAME),  # search would fold equal titles into one
    "session_id": _SESSION,
    "turn_id": _TURN,
    "batch_id": _BATCH,
    "topic": _TOPIC,
}
# How each table's own columns change, and which rows are copied.
_TABLES: dict[str, tuple[dict[str, str], str]] = {
    "sessions": ({"id": _SESSION, "project_id": "iif(id % :copies = :copy, :side, {})"}, "true"),
    "turns": ({"id": _TURN}, "true"),
    "batches": ({"id": _BATCH}, "true"),
    "records": (
        {"id": _RECORD, "project_id": "iif(session_id % :copies = :copy, :side, {})"},
        _IS_COPIED,
    ),
    **dict.fromkeys(("record_files", "record_sources", "failures", "evidence"), ({}, _OF_A_COPIED)),
}


def multiply(seed: Path, target: Path, copies: int) -> None:
    """End to end, and squeezed into five years.

    One copy of each session goes to a second project, which is thus as large as the seed, and is
    spread thinly over the whole store.
    """
    Store(target, Clock()).close()
    with closing(sqlite3.connect(target)) as db:
        db.executescript("pragma synchronous = off; pragma cache_size = -500000")
        db.execute("attach ? as seed", [str(seed)])
        (span,) = db.execute("select max(at) - min(at) from seed.records").fetchone()
        values = {"copies": copies, "span": span, "now": time.time(), "side": SIDE_PROJECT}
        values["squeeze"] = YEARS * 365 * 86_400 / (span * copies)
        db.execute("insert into projects select * from seed.projects")
        db.execute("insert into projects values (?, 'side', 'side')", [SIDE_PROJECT])
        for copy in range(copies):
            for table, (own, where) in _TABLES.items():
                names = [row[1] for row in db.execute(f"pragma seed.table_info({table})")]
                columns = ", ".join((_CHANGED | own).get(n, "{}").format(f'"{n}"') for n in names)
                sql = f"insert into main.{table} select {columns} from seed.{table} where {where}"
                db.execute(sql, values | {"copy": copy})
            db.commit()
        # As if all background work were done.
        db.executescript("""
            delete from main.digests;
            delete from main.stale_topics;
            update main.turns set is_studied = 1;
            update main.counters set value = (select max(id) from main.records)
                where name in ('change', 'merged_through');
        """)
