"""Opening a database file, with SQLite or, if it is encrypted, with SQLCipher."""

import importlib
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from backtrail.base.errors import BacktrailError
from backtrail.base.system.disk import full_disk_notice, is_nearly_full
from backtrail.launch.environment import ensure_extra

BUSY_TIMEOUT = 2
PAGE = 4096
# Each page that is read again must be decrypted again.
ENCRYPTED_CACHE_KB = 24_000

# These blame one row, and say nothing of the database.
_FAULTS_OF_A_ROW = (sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG)


class StoreError(BacktrailError):
    """The database cannot be used as it is now."""


class Damaged(StoreError):
    pass


class NotADatabase(Damaged):
    """The file is no database, or is encrypted with another key, which looks the same."""


@contextmanager
def translating_errors(path: Path) -> Iterator[None]:
    """Raise `StoreError` for errors of the database.

    They are told by their codes, since SQLite and SQLCipher have no exception class in common.
    """
    try:
        yield
    except Exception as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if not code or code in _FAULTS_OF_A_ROW:
            raise
        if code == sqlite3.SQLITE_NOTADB:
            raise NotADatabase(f"{path} cannot be opened: {error}.") from error
        if code == sqlite3.SQLITE_CORRUPT:
            raise Damaged(f"{path} is damaged: {error}.") from error
        # With no room for its shared memory, SQLite reports a plain I/O error.
        if code == sqlite3.SQLITE_FULL or (code == sqlite3.SQLITE_IOERR and is_nearly_full(path)):
            raise StoreError(full_disk_notice(path.parent)) from error
        raise StoreError(f"{path} cannot be used: {error}.") from error


def connect(path: Path, key: str | None) -> sqlite3.Connection:
    """Open a database file. `key` is 64 hexadecimal digits, or None for a plain file."""
    if not key:
        return sqlite3.connect(path, timeout=BUSY_TIMEOUT, check_same_thread=False)
    connection: sqlite3.Connection = sqlcipher().connect(
        path, timeout=BUSY_TIMEOUT, check_same_thread=False
    )
    connection.execute(f"pragma key = \"x'{key}'\"")
    connection.execute("pragma cipher_log_level = none")
    connection.execute(f"pragma cache_size = -{ENCRYPTED_CACHE_KB}")
    return connection


@contextmanager
def connected(path: Path, key: str | None) -> Iterator[sqlite3.Connection]:
    """Connect to the file as it is, with no migration."""
    with translating_errors(path), closing(connect(path, key)) as connection:
        yield connection


def sqlcipher() -> Any:
    ensure_extra("encrypt", "sqlcipher3", "keyring")
    return importlib.import_module("sqlcipher3.dbapi2")


def is_encrypted(path: Path) -> bool:
    """Whether the file is noise at both ends, which a damaged plain file seldom is.

    Do not call it on a file that this process has open: closing it here would drop SQLite's locks.
    """
    if not path.exists() or not (size := path.stat().st_size) or size % PAGE:
        return False
    with path.open("rb") as file:
        start = file.read(16)
        file.seek(-PAGE, os.SEEK_END)
        return start != b"SQLite format 3\0" and len(zlib.compress(file.read())) > PAGE
