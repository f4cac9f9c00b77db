"""Putting a backup in the database's place: by hand, or because the database is damaged.

No worker may have the store open meanwhile.
"""

import logging
import shutil
import time
from contextlib import closing, suppress
from pathlib import Path

from backtrail.base.errors import BacktrailError, BadInput
from backtrail.base.files import read_state, write_object
from backtrail.base.home import Home
from backtrail.store.database import Store
from backtrail.store.file import backups, catching_up, driver, encrypting, health, keys
from backtrail.store.file.driver import Damaged, NotADatabase
from backtrail.store.file.opening import WrongKey, catch_up, open_store

log = logging.getLogger(__name__)

# The marks on disk are a second old at most, and this many ids are not given out in a second.
MARGIN = 10_000
NOTICE_SECONDS = 3 * 86_400


def restore(home: Home, backup: Path) -> Path:
    """Gives the file that holds what was there before."""
    draft = _sound_copy(home, backup)
    try:
        with closing(open_store(home)) as store, store.reading() as db:
            now, key = catching_up.since(db), store.key
        former = backups.take(home, key, "restore")
    except BacktrailError as error:
        # Only a backup that the same key opens shows that the key is right.
        if not isinstance(error, Damaged) or (
            isinstance(error, WrongKey) and not driver.is_encrypted(draft)
        ):
            draft.unlink()
            raise
        now, key, former = _guessed(home), keys.key_for(home, draft), _set_aside(home)
    _install(home, draft, now, key)
    return former


def open_or_recover(home: Home) -> Store:
    try:
        store = open_store(home)
        if home.suspect.exists():
            _examine(store)
    except Damaged as damage:
        log.error("%s", damage)
        _recover(home, damage)
        store = open_store(home)
    home.suspect.unlink(missing_ok=True)
    return store


def note_marks(home: Home, marks: tuple[int, int]) -> None:
    """Outside the database, so that no id is given out twice even if that is lost."""
    write_object(home.marks, dict(zip(("id", "change"), marks, strict=True)))


def notice(home: Home) -> str | None:
    event = read_state(home.state / "recovered.json")
    if time.time() - event.get("at", 0) > NOTICE_SECONDS:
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
        health.check(store)
        if not health.full_text_agrees(store):
            health.rebuild_full_text(store)
    except BacktrailError:
        store.close()
        raise


def _recover(home: Home, damage: Damaged) -> None:
    key, now = keys.key_for(home, home.database), _guessed(home)
    draft, backup_at = home.path / "restore.draft", 0.0
    for backup in backups.newest_first(home):
        try:
            _sound_copy(home, backup)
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
        Store(draft, key).close()
    former = _set_aside(home)
    event = {"at": time.time(), "backup": backup_at, "former": str(former)}
    write_object(home.state / "recovered.json", event)
    _install(home, draft, now, key or keys.key_for(home, draft))


def _sound_copy(home: Home, backup: Path) -> Path:
    draft = home.path / "restore.draft"
    for file in backups.with_logs(draft):
        file.unlink(missing_ok=True)
    shutil.copyfile(backup, draft)
    key = keys.key_for(home, draft)
    try:
        with driver.connected(draft, key) as connection:
            if not connection.execute(
                "select 1 from sqlite_master where name = 'records'"
            ).fetchone():
                raise Damaged("it holds no records")
        with closing(Store(draft, key)) as store:
            health.check(store)
    except BacktrailError as error:
        draft.unlink()
        if key and isinstance(error, NotADatabase):
            raise BadInput(f"{backup} is encrypted, and the key does not open it.") from None
        if isinstance(error, driver.StoreError) and not isinstance(error, Damaged):
            raise  # such as a full disk, which is no reason to pass over a backup
        raise BadInput(f"{backup} is not a sound backup ({str(error).rstrip('.')}).") from None
    return draft


def _guessed(home: Home) -> catching_up.Since:
    """Our own backups have every tombstone, since forgetting reaches into them."""
    marks, tombstones = read_state(home.marks), []
    for backup in backups.newest_first(home)[:1]:
        with suppress(Damaged), driver.connected(backup, keys.key_for(home, backup)) as connection:
            tombstones = connection.execute(catching_up.FINAL_TOMBSTONES).fetchall()
    last_id, last_change = (marks.get(name, 0) + MARGIN for name in ("id", "change"))
    return catching_up.Since(tombstones, None, last_id, last_change)


def _set_aside(home: Home) -> Path:
    """As a copy, so that a crash never leaves the folder without a database."""
    former = home.path / f"damaged-{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 1000}.db"
    for file, aside in zip(
        backups.with_logs(home.database), backups.with_logs(former), strict=True
    ):
        if file.exists():
            shutil.copyfile(file, aside)
    return former


def _install(home: Home, draft: Path, now: catching_up.Since, key: str | None) -> None:
    catch_up(home, draft, now)
    if key and not driver.is_encrypted(draft):
        encrypting.convert(draft, None, key)
    for log_file in backups.with_logs(home.database)[:-1]:
        log_file.unlink(missing_ok=True)
    backups.put_in_place(draft, home.database)
    shutil.rmtree(home.chroma, ignore_errors=True)
