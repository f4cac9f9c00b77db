"""Putting a backup in the database's place: by hand, or because the database is damaged.

No worker may have the store open meanwhile.
"""

import logging
import shutil
import time
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from backtrail.base.errors import BacktrailError, BadInput
from backtrail.base.files import read_state, write_object
from backtrail.base.home import Home
from backtrail.clock import Clock
from backtrail.store.connection import Database
from backtrail.store.database import Store
from backtrail.store.file import backups, catching_up, driver, encrypting, keys
from backtrail.store.file.driver import Damaged, NotADatabase
from backtrail.store.file.opening import WrongKey, catch_up, open_store

log = logging.getLogger(__name__)

# The marks on disk are a second old at most, and this many ids are not given out in a second.
MARGIN = 10_000
NOTICE_SECONDS = 3 * 86_400


def restore(home: Home, clock: Clock, backup: Path) -> Path:
    """Put a backup in place, and return the file that holds what was there before."""
    draft = _sound_copy(home, clock, backup)
    try:
        with closing(open_store(home, clock)) as store, store.reading() as db:
            now, key = catching_up.changes(db), store.key
        former = backups.take(home, clock, key, "restore")
    except BacktrailError as error:
        # Only a backup that the same key opens shows that the key is right.
        if not isinstance(error, Damaged) or (
            isinstance(error, WrongKey) and not driver.is_encrypted(draft)
        ):
            draft.unlink()
            raise
        now, key, former = _guessed(home, clock), keys.key_for(home, draft), _set_aside(home, clock)
    _install(home, clock, draft, now, key)
    return former


def open_or_recover(home: Home, clock: Clock) -> Store:
    try:
        store = open_store(home, clock)
        if home.suspect.exists():
            _examine(store)
    except Damaged as damage:
        log.error("%s", damage)
        _recover(home, clock, damage)
        store = open_store(home, clock)
    home.suspect.unlink(missing_ok=True)
    return store


def note_marks(home: Home, marks: tuple[int, int]) -> None:
    """Save the marks outside the database, so that no id is reused even if that is lost."""
    write_object(home.marks, dict(zip(("id", "change"), marks, strict=True)))


def notice(home: Home, clock: Clock) -> str | None:
    event = read_state(home.state / "recovered.json")
    if clock.now() - event.get("at", 0) > NOTICE_SECONDS:
        return None
    start, end = (
        time.strftime("%Y-%m-%d %H:%M", time.localtime(event[n])) for n in ("backup", "at")
    )
    lost = (
        f"What happened from {start} to {end}"
        if event["backup"]
        else "There was no sound backup, so everything, even the list of what was forgotten,"
    )
    former = event["former"]
    fate = f"damaged, and is set aside as {former}" if Path(former).exists() else "lost"
    return (
        f"The database was {fate}. {lost} is missing; "
        f"{home.command('import claude-code')} (or codex) refills it from transcripts."
    )


def _examine(store: Store) -> None:
    try:
        store.check()
        if not store.full_text_agrees():
            store.rebuild_full_text()
    except BacktrailError:
        store.close()
        raise


def _recover(home: Home, clock: Clock, damage: Damaged) -> None:
    key, now = keys.key_for(home, home.database), _guessed(home, clock)
    draft, backup_at = home.path / "restore.draft", 0.0
    for backup in backups.newest_first(home, clock):
        try:
            _sound_copy(home, clock, backup)
        except BadInput as error:
            log.error("%s", error)
        else:
            backup_at = backups.taken_at(backup)
            break
    # Only a backup that the same key opens shows that the key is right.
    if isinstance(damage, WrongKey) and not (backup_at and driver.is_encrypted(draft)):
        draft.unlink(missing_ok=True)
        raise damage
    if not backup_at:
        Store(draft, clock, key).close()
    former = _set_aside(home, clock)
    event = {"at": clock.now(), "backup": backup_at, "former": str(former)}
    write_object(home.state / "recovered.json", event)
    _install(home, clock, draft, now, key or keys.key_for(home, draft))


def _sound_copy(home: Home, clock: Clock, backup: Path) -> Path:
    draft = home.path / "restore.draft"
    for file in backups.with_logs(draft):
        file.unlink(missing_ok=True)
    shutil.copyfile(backup, draft)
    key = keys.key_for(home, draft)
    try:
        with driver.connected(draft, key) as connection:
            if "records" not in Database(connection, clock).table_names():
                raise Damaged("it holds no records")
        with closing(Store(draft, clock, key)) as store:
            store.check()
    except BacktrailError as error:
        draft.unlink()
        if key and isinstance(error, NotADatabase):
            raise BadInput(f"{backup} is encrypted, and the key does not open it.") from None
        if isinstance(error, driver.StoreError) and not isinstance(error, Damaged):
            raise  # such as a full disk, which is no reason to pass over a backup
        raise BadInput(f"{backup} is not a sound backup ({str(error).rstrip('.')}).") from None
    return draft


def _guessed(home: Home, clock: Clock) -> catching_up.Changes:
    """Guess the changes when the database cannot be read.

    Our own backups have every tombstone, since forgetting reaches into them.
    """
    marks, tombstones = read_state(home.marks), []
    for backup in backups.newest_first(home, clock)[:1]:
        with suppress(Damaged), driver.connected(backup, keys.key_for(home, backup)) as connection:
            tombstones = connection.execute(catching_up.FINAL_TOMBSTONES).fetchall()
    last_id, last_change = (marks.get(name, 0) + MARGIN for name in ("id", "change"))
    return catching_up.Changes(tombstones, None, last_id, last_change)


def _set_aside(home: Home, clock: Clock) -> Path:
    """Copy the damaged database aside. Moving it could leave the folder without one."""
    former = home.path / f"damaged-{datetime.fromtimestamp(clock.now()):%Y%m%d-%H%M%S-%f}.db"
    for file, aside in zip(
        backups.with_logs(home.database), backups.with_logs(former), strict=True
    ):
        if file.exists():
            shutil.copyfile(file, aside)
    return former


def _install(
    home: Home, clock: Clock, draft: Path, now: catching_up.Changes, key: str | None
) -> None:
    catch_up(home, clock, draft, now)
    if key and not driver.is_encrypted(draft):
        encrypting.convert(draft, None, key)
    for log_file in backups.with_logs(home.database)[:-1]:
        log_file.unlink(missing_ok=True)
    backups.put_in_place(draft, home.database)
    shutil.rmtree(home.chroma, ignore_errors=True)
