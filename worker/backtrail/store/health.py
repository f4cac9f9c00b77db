"""Whether the database is sound."""

from sqlite_utils import Database

from backtrail.store import driver


def damage(db: Database) -> str | None:
    try:
        verdict = str(db.execute("pragma quick_check(1)").fetchone()[0])
    except driver.DatabaseError as error:
        return str(error)
    # Newer SQLite checks the full-text index too, which can be rebuilt.
    return None if verdict == "ok" or "records_fts" in verdict else " ".join(verdict.split())


def full_text_agrees(db: Database) -> bool:
    try:
        db.execute("insert into records_fts (records_fts, rank) values ('integrity-check', 1)")
    except driver.DatabaseError:
        return False
    return True


def rebuild_full_text(db: Database) -> None:
    db.execute("insert into records_fts (records_fts) values ('rebuild')")
