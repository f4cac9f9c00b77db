"""Copies of the database, encrypted if it is."""

import calendar
import os
import time
from pathlib import Path
from typing import Literal

from backtrail.base.home import Home
from backtrail.base.system.disk import retry_while_open
from backtrail.clock import Clock
from backtrail.store.file import driver

Occasion = Literal["daily", "migration", "restore", "manual"]

KEPT = 3  # of each occasion; those made by hand all stay
DAY = 86_400


def take(home: Home, clock: Clock, key: str | None, occasion: Occasion) -> Path:
    home.backups.mkdir(mode=0o700, exist_ok=True)
    now = clock.now()
    stamp = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(now))}.{int(now % 1 * 1000):03}Z"
    target, draft = home.backups / f"{stamp}-{occasion}.db", home.backups / f"{occasion}.draft"
    try:
        draft.unlink(missing_ok=True)
        with driver.connected(home.database, key) as connection:
            connection.execute("vacuum into ?", [str(draft)])
        put_in_place(draft, target)
    finally:
        draft.unlink(missing_ok=True)
    for old in newest_first(home, clock, occasion)[KEPT:] if occasion != "manual" else ():
        old.unlink()
    return target


def newest_first(home: Home, clock: Clock, occasion: str = "*") -> list[Path]:
    """List our backups. One dated in the future had a wrong clock, and counts as oldest."""
    now, found = clock.now(), home.backups.glob(f"[0-9]*T*Z-{occasion}.db")
    return sorted(found, key=lambda path: (taken_at(path) < now + DAY, path.name), reverse=True)


def every(home: Home) -> list[Path]:
    """List every database in the backups folder, also those that the user has renamed."""
    files = home.backups.rglob("*")
    return sorted(path for path in files if path.suffix != ".draft" and _is_database(path))


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix == ".db" or file.read(6) == b"SQLite" or driver.is_encrypted(path)


def taken_at(backup: Path) -> float:
    return calendar.timegm(time.strptime(backup.name[:15], "%Y%m%dT%H%M%S"))


def is_due(home: Home, clock: Clock) -> bool:
    return not any(abs(clock.now() - taken_at(b)) < DAY for b in newest_first(home, clock, "daily"))


def put_in_place(draft: Path, target: Path) -> None:
    """Rename a file, so that it arrives whole or not at all, even through a power cut."""
    draft.chmod(0o600)
    with draft.open("r+b") as file:  # Windows flushes only what is open for writing
        os.fsync(file)
    retry_while_open(lambda: draft.replace(target))


def with_logs(database: Path) -> list[Path]:
    return [database.with_name(database.name + ending) for ending in ("-wal", "-shm", "")]
