"""Opening a data folder's store: with its key, after a backup if it must be migrated."""

from contextlib import closing
from pathlib import Path

from backtrail.edge.home import Home, read_state
from backtrail.store import backups, copies, driver, keys
from backtrail.store.database import Damaged, Store


def open_store(home: Home) -> Store:
    is_empty = not home.database.exists() or not home.database.stat().st_size
    if is_empty and (read_state(home.marks).get("id") or backups.newest_first(home)):
        raise Damaged(f"{home.database} is missing or empty.")
    key = keys.key_for(home, home.database)
    try:
        return Store(home.database, key, lambda: backups.take(home, key, "migration"))
    except Damaged as error:
        if key and "not a database" in str(error):
            raise WrongKey(
                f"{home.database} is encrypted, and the key does not open it; check key_file."
            ) from None
        raise


class WrongKey(Damaged):
    """Or its first page is damaged, which looks the same."""


def catch_up(home: Home, copy: Path, now: copies.Since) -> None:
    """Take out of a copy all that was forgotten since."""
    key = keys.key_for(home, copy)
    try:
        with closing(driver.connect(copy, key)) as connection:
            connection.execute("select uid from tombstones limit 1")
    except driver.DatabaseError as error:  # or it is another program's, and must be left alone
        raise Damaged(f"{copy} cannot be opened: {error}.") from None
    with closing(Store(copy, key)) as store:
        with store.writing() as db:
            copies.catch_up(db, now)
        store.rewrite_file()
