"""Opening a data folder's store: with its key, after a backup if it must be migrated."""

from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from backtrail.base.files import read_state
from backtrail.base.home import Home
from backtrail.clock import Clock
from backtrail.store.connection import Database
from backtrail.store.database import Store
from backtrail.store.file import backups, catching_up, driver, keys
from backtrail.store.file.driver import Damaged, NotADatabase

T = TypeVar("T")


def open_store(home: Home, clock: Clock) -> Store:
    is_empty = not home.database.exists() or not home.database.stat().st_size
    if is_empty and (read_state(home.marks).get("id") or backups.newest_first(home, clock)):
        raise Damaged(f"{home.database} is missing or empty.")
    key = keys.key_for(home, home.database)
    try:
        back_up = partial(backups.take, home, clock, key, "migration")
        return Store(home.database, clock, key, back_up, home.state / "writing.lock")
    except NotADatabase:
        if key:
            raise WrongKey(
                f"{home.database} is encrypted, and the key does not open it; check key_file."
            ) from None
        raise


class WrongKey(Damaged):
    """The key does not open the file, or its first page is damaged, which looks the same."""


def catch_up(
    home: Home,
    clock: Clock,
    copy: Path,
    now: catching_up.Changes,
    note_share: Callable[[float], object] = float,
) -> None:
    """Take out of a copy all that was forgotten since."""
    copy = copy.resolve()  # or only a link to it would be replaced
    draft = copy.with_name(f"{copy.name}.draft")
    try:
        draft.unlink(missing_ok=True)
        with closing(Store(copy, clock, keys.key_for(home, copy))) as store:
            with store.writing() as db:
                catching_up.catch_up(db, now, note_share)
            store.rewrite_file(into=draft)
        backups.put_in_place(draft, copy)
    finally:
        draft.unlink(missing_ok=True)


def ask_backups(home: Home, clock: Clock, question: Callable[[Database], T]) -> dict[Path, T]:
    """Ask each backup, in the schema of its day. A damaged or foreign file gives no answer."""
    answers = {}
    for backup in backups.every(home):
        with suppress(Damaged), driver.connected(backup, keys.key_for(home, backup)) as connection:
            db = Database(connection, clock)
            if "tombstones" in db.table_names():
                answers[backup] = question(db)
    return answers
