"""Notes that follow a file. A uid has a hash of the file's path, and then one of the words."""

from pathlib import Path

from backtrail.base.uids import stable_uid
from backtrail.model import Record
from backtrail.store import records
from backtrail.store.connection import Database

_MARK = "file-"
IS_OF_A_FILE = f"+r.uid glob '{_MARK}*'"


def prefix_of(path: Path) -> str:
    return f"{_MARK}{stable_uid(path.resolve().as_posix())[:12]}-"


def uid_of(prefix: str, text: str) -> str:
    return prefix + stable_uid(text.split())


def versions(db: Database, prefix: str) -> list[Record]:
    """All that a file has ever held."""
    return records.select(db, "r.uid between ?1 and ?1 || 'z'", [prefix])


def forgotten(db: Database) -> set[str]:
    """The words of those that were forgotten, in any file."""
    sql = f"""select uid from tombstones t where uid between '{_MARK}' and '{_MARK}z'
        and not exists (select 1 from records where uid = t.uid)"""
    return {words_of(uid) for (uid,) in db.execute(sql)}


def words_of(uid: str) -> str:
    return uid.rpartition("-")[2]
