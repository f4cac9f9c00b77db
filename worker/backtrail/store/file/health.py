"""Whether the database is sound."""

from backtrail.store.database import Store
from backtrail.store.file.driver import Damaged


def check(store: Store) -> None:
    """Raises `Damaged`."""
    with store.reading() as db:
        verdict = str(db.execute("pragma quick_check(1)").fetchone()[0])
    # Newer SQLite checks the full-text index too, which can be rebuilt.
    if verdict != "ok" and "records_fts" not in verdict:
        raise Damaged(" ".join(verdict.split()))


def full_text_agrees(store: Store) -> bool:
    try:
        with store.writing() as db:
            db.execute("insert into records_fts (records_fts, rank) values ('integrity-check', 1)")
    except Damaged:
        return False
    return True


def rebuild_full_text(store: Store) -> None:
    with store.writing() as db:
        db.execute("insert into records_fts (records_fts) values ('rebuild')")
    store.is_damaged = False
