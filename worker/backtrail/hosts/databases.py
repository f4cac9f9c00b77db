"""Other programs' SQLite databases, which are only ever read."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from backtrail.base.errors import BadInput


@contextmanager
def read_only(path: Path) -> Iterator[sqlite3.Connection]:
    # Without a log beside it nobody is writing, and `immutable` then creates no files there.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as db:
            db.row_factory = sqlite3.Row
            db.text_factory = lambda data: data.decode(errors="replace")
            yield db
    except sqlite3.DatabaseError as error:
        raise BadInput(f"{path} cannot be read: {error}.") from None


def tables_of(db: sqlite3.Connection) -> set[str]:
    return {row[0] for row in db.execute("select name from sqlite_master")}
