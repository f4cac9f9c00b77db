"""Opening a database file, with SQLite or, if it is encrypted, with SQLCipher."""

import importlib
import os
import sqlite3
import zlib
from pathlib import Path
from typing import Any

from backtrail.edge.errors import BacktrailError
from backtrail.edge.setup.environment import ensure_extra

BUSY_TIMEOUT = 2
PAGE = 4096
# Each page that is read again must be decrypted again.
ENCRYPTED_CACHE_KB = 24_000

# SQLCipher's errors are not sqlite3's, and join these when it is loaded. Use them as `driver.X`.
DatabaseError: tuple[type[Exception], ...] = (sqlite3.DatabaseError,)
OperationalError: tuple[type[Exception], ...] = (sqlite3.OperationalError,)
Unusable: tuple[type[Exception], ...] = (BacktrailError, *DatabaseError)


def connect(path: Path, key: str | None) -> sqlite3.Connection:
    """`key` is 64 hexadecimal digits."""
    if not key:
        return sqlite3.connect(path, timeout=BUSY_TIMEOUT, check_same_thread=False)
    connection: sqlite3.Connection = sqlcipher().connect(
        path, timeout=BUSY_TIMEOUT, check_same_thread=False
    )
    connection.execute(f"pragma key = \"x'{key}'\"")
    connection.execute("pragma cipher_log_level = none")
    connection.execute(f"pragma cache_size = -{ENCRYPTED_CACHE_KB}")
    return connection


def sqlcipher() -> Any:
    global DatabaseError, OperationalError, Unusable
    ensure_extra("encrypt", "sqlcipher3", "keyring")
    module = importlib.import_module("sqlcipher3.dbapi2")
    DatabaseError = sqlite3.DatabaseError, module.DatabaseError
    OperationalError = sqlite3.OperationalError, module.OperationalError
    Unusable = BacktrailError, *DatabaseError
    return module


def is_damage(error: BaseException) -> bool:
    signs = ("malformed", "not a database", "corrupt", "vtable constructor")
    return isinstance(error, DatabaseError) and any(sign in str(error) for sign in signs)


def is_encrypted(path: Path) -> bool:
    """Noise at both ends, which a damaged plain file seldom is.

    Not for a file that this process has open: closing it here would drop SQLite's locks.
    """
    if not path.exists() or not (size := path.stat().st_size) or size % PAGE:
        return False
    with path.open("rb") as file:
        start = file.read(16)
        file.seek(-PAGE, os.SEEK_END)
        return start != b"SQLite format 3\0" and len(zlib.compress(file.read())) > PAGE
