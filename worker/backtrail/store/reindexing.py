"""Gives stored records the terms that a newer `terms.VERSION` finds in them.

It goes from the newest record to the oldest. A counter that is named for the version holds the id
below which records still wait, so the work survives a restart and is done once.
"""

from backtrail.store import records, terms
from backtrail.store.connection import Database


def step(db: Database, limit: int) -> bool:
    """Bring up to `limit` more records up to date. Return False if none was left."""
    counter = f"terms_{terms.VERSION}_wait_below"
    row = db.execute("select value from counters where name = ?", [counter]).fetchone()
    sql = "select id from records where id < ? order by id desc limit ?"
    ids = db.column(sql, [row[0] if row else 2**62, limit])
    add_missing_terms(db, ids)
    db.execute("insert or replace into counters values (?, ?)", [counter, min(ids, default=0)])
    return bool(ids)


def add_missing_terms(db: Database, ids: list[int]) -> None:
    """Add terms to these records, and remove none: forgetting by text looks among them too."""
    for record in records.get(db, ids):
        (stored,) = db.execute("select terms from records where id = ?", [record.id]).fetchone()
        known = set(stored.split())
        texts = [record.title, record.text, *record.facts, *record.concepts, *record.paths]
        wanted = terms.extra_terms("\n".join(texts))
        if missing := [term for term in wanted if not known.issuperset(term.split())]:
            sql = "update records set terms = ? where id = ?"
            db.execute(sql, [" ".join([stored, *missing]), record.id])
