"""Notes that follow a file. A uid has three hashes: of the path, the exact text and the words."""

import re
from pathlib import Path

from backtrail.base.uids import stable_uid
from backtrail.model import Record
from backtrail.store import records
from backtrail.store.connection import Database

MARK = "file-"
IS_OF_A_FILE = f"+r.uid glob '{MARK}*'"
_ANY = f"between '{MARK}' and '{MARK}z'"


def prefix_of(path: Path) -> str:
    return f"{MARK}{stable_uid(path.resolve().as_posix())[:12]}-"


def uid_of(prefix: str, root: str, title: str, text: str) -> str:
    """Make a note's uid.

    It depends on the project's folder `root`, so that what is forgotten in one project is not in
    another.
    """
    words = stable_uid(root, re.findall(r"\w+", text.casefold()) or text)
    return f"{prefix}{stable_uid(title, text.split())[:12]}-{words}"


def words_of(uid: str) -> str:
    return uid.rpartition("-")[2]


def versions(db: Database, prefix: str) -> list[Record]:
    """Return every note that a file has ever held."""
    return records.select(db, "r.uid between ?1 and ?1 || 'z'", [prefix])


def uids(db: Database, prefix: str) -> list[str]:
    """Return the uid of every note that a file has ever held, also of forgotten ones."""
    sql = """select uid from records where uid between ?1 and ?1 || 'z'
        union select uid from tombstones where uid between ?1 and ?1 || 'z'"""
    return db.column(sql, [prefix])


def forgotten(db: Database) -> set[str]:
    """Return the hashed words of the notes that were forgotten or hidden, in any file."""
    sql = f"""select uid from tombstones t where uid {_ANY}
        and not exists (select 1 from records where uid = t.uid)"""
    return set(map(words_of, db.column(sql)))


def corrected(db: Database) -> set[str]:
    """Return the hashed words of the notes that a record from elsewhere has replaced."""
    sql = f"""select old.uid from records old cross join records r on r.id = old.superseded_by
        where old.uid {_ANY} and not {IS_OF_A_FILE}"""
    return set(map(words_of, db.column(sql)))


def circumstances(db: Database) -> tuple[int, ...]:
    """Return a value that changes when any record is forgotten, hidden or restored."""
    sql = "select value, (select count(*) from hidden) from counters where name = 'removal'"
    return tuple(db.execute(sql).fetchone())


def version(db: Database, prefix: str) -> tuple[int, ...]:
    """Return a value that changes with any record of that file."""
    sql = "select count(*), max(change) from records where uid between ?1 and ?1 || 'z'"
    return tuple(db.execute(sql, [prefix]).fetchone())
