"""Opening a data folder's store: with its key, after a backup if it must be migrated."""

from contextlib import closing
from pathlib import Path

from backtrail.edge.home import Home
from backtrail.store import backups, copies, keys
from backtrail.store.database import Damaged, Store


def open_store(home: Home) -> Store:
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
    with closing(Store(copy, keys.key_for(home, copy))) as store:
        with store.writing() as db:
            copies.catch_up(db, now)
        store.rewrite_file()
