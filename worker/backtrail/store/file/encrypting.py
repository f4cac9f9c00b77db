"""Encrypting and decrypting the database and its backups.

Each file is replaced whole, and shows by itself whether it is encrypted. So an interrupted run
leaves everything readable, and the next one finishes it. No worker may be running.
"""

from contextlib import closing
from pathlib import Path

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.clock import Clock
from backtrail.store.file import backups, driver, keys
from backtrail.store.file.opening import open_store


def convert_all(home: Home, clock: Clock, encrypt: bool) -> int:
    """Encrypt or decrypt the database and its backups, and return how many files changed."""
    open_store(home, clock).close()  # it exists, and its key is right
    files = [home.database, *backups.every(home)]
    todo = [path for path in files if driver.is_encrypted(path) != encrypt]
    if not todo:
        return 0
    # A new key, while some file needs the old one, would hide that it is missing.
    key = keys.find(home, or_make=encrypt and len(todo) == len(files))
    failures = []
    for path in todo:
        try:
            convert(path, *((None, key) if encrypt else (key, None)))
        except BacktrailError as error:
            if path == home.database:
                raise
            failures.append(str(error))
    if failures:
        raise BacktrailError(" ".join([*failures, "The rest is done; delete what is damaged."]))
    return len(todo)


def convert(path: Path, old_key: str | None, new_key: str | None) -> None:
    draft, sqlcipher = path.with_suffix(".converting"), driver.sqlcipher()
    try:
        draft.unlink(missing_ok=True)
        source = driver.connect(path, old_key) if old_key else sqlcipher.connect(path)
        with driver.translating_errors(path), closing(source):
            source.execute("pragma journal_mode = delete")  # no log may outlive its file
            source.execute(
                "attach ? as new key ?", [str(draft), f"x'{new_key}'" if new_key else ""]
            )
            source.execute("pragma new.auto_vacuum = incremental")
            source.execute("pragma new.journal_mode = off")
            source.execute("select sqlcipher_export('new')")
            count = source.execute("select count(*) from main.records").fetchone()
        with driver.connected(draft, new_key) as copy:
            if copy.execute("select count(*) from records").fetchone() != count:
                raise BacktrailError(f"The copy of {path} is incomplete, so it was left as it is.")
        backups.put_in_place(draft, path)
    except driver.StoreError as error:
        raise BacktrailError(f"{path} was not converted, and is as it was. {error}") from None
    finally:
        draft.unlink(missing_ok=True)
