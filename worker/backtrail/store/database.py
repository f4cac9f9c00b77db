"""One writer and any number of readers, for any thread."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import sqlite_utils

from backtrail.base.errors import BacktrailError
from backtrail.base.system.locks import locked
from backtrail.clock import Clock
from backtrail.store.connection import Database
from backtrail.store.file import driver
from backtrail.store.file.driver import Damaged, StoreError
from backtrail.store.migrations import migrations

OLDEST_SQLITE = (3, 35)
READER_PATIENCE = 30
# The worker may hold the database for long, as when it rewrites the file.
IMPORT_PATIENCE = 300
# The turnstile is only a courtesy, and its holder may be frozen.
TURNSTILE_PATIENCE = 0.1
IDLE_READERS = 4
WAL_SIZE_LIMIT = 16 << 20


class Store:
    def __init__(
        self,
        path: Path,
        clock: Clock,
        key: str | None = None,
        before_migrating: Callable[[], object] = object,
        turnstile: Path | None = None,
    ) -> None:
        self.path, self.clock, self.key = path, clock, key
        self._turnstile = turnstile
        self._lock = threading.Lock()
        self._readers: list[Database] = []
        self.is_being_rewritten = self.is_damaged = False
        self.after_writing: Callable[[Database], None] = lambda db: None
        if sqlite3.sqlite_version_info < OLDEST_SQLITE and not key:
            raise BacktrailError(
                f"This Python has SQLite {sqlite3.sqlite_version}; Backtrail needs 3.35."
            )
        with driver.translating_errors(path), ExitStack() as on_failure:
            self._writer = on_failure.enter_context(closing(self._connect()))
            _refuse_newer(self._writer, path)
            self._writer.execute("pragma auto_vacuum = incremental")  # only a new file takes it
            self._writer.execute("pragma journal_mode = wal")
            if migrations.applied(self._writer) and migrations.pending(self._writer):
                before_migrating()
            migrations.apply(self._writer)
            on_failure.pop_all()

    @contextmanager
    def noticing_damage(self) -> Iterator[None]:
        """Turn the driver's errors into `StoreError`, and remember if one showed damage."""
        try:
            with driver.translating_errors(self.path):
                yield
        except Damaged:
            self.is_damaged = True
            raise

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """Open one transaction, which is committed when the block ends. It is not reentrant."""
        with self._lock, self.noticing_damage():
            # A read that turned into a write would not wait for a busy database.
            with _first_in_line(self._turnstile):
                self._writer.conn.execute("begin immediate")
            try:
                yield self._writer
                self._writer.commit()
                self.after_writing(self._writer)
            finally:
                self._writer.rollback()

    @contextmanager
    def reading(self) -> Iterator[Database]:
        """Open one snapshot. It never waits for the writer."""
        try:
            db = self._readers.pop()
        except IndexError:
            with self.noticing_damage():
                db = self._connect()
                db.execute("pragma query_only = on")
        try:
            with self.noticing_damage():
                db.begin()
                yield db
        finally:
            db.rollback()
            if len(self._readers) < IDLE_READERS:
                self._readers.append(db)
            else:
                db.close()

    def tune_for_import(self) -> None:
        """Set up the writer for a process that stores many records beside the worker."""
        self._writer.execute(f"pragma busy_timeout = {IMPORT_PATIENCE * 1000}")
        self._writer.execute("pragma temp_store = memory")  # Each insert has a journal of its own.

    def check(self) -> None:
        """Raise `Damaged` unless the file is sound."""
        with self.reading() as db:
            verdict = str(db.execute("pragma quick_check(1)").fetchone()[0])
        # Newer SQLite checks the full-text index too, which can be rebuilt.
        if verdict != "ok" and "records_fts" not in verdict:
            raise Damaged(" ".join(verdict.split()))

    def full_text_agrees(self) -> bool:
        """Whether the full-text index holds exactly the words of the records."""
        sql = "insert into records_fts (records_fts, rank) values ('integrity-check', 1)"
        try:
            with self.writing() as db:
                db.execute(sql)
        except Damaged:
            return False
        return True

    def rebuild_full_text(self) -> None:
        with self.writing() as db:
            db.execute("insert into records_fts (records_fts) values ('rebuild')")
        self.is_damaged = False

    def checkpoint(self) -> None:
        """Empty the write-ahead log, so that the database is one file that can be copied."""
        with self._lock, suppress(StoreError), self.noticing_damage():
            self._writer.execute("pragma wal_checkpoint(truncate)")

    def rewrite_file(self, into: Path | None = None) -> None:
        """Leave nothing of deleted rows in full-text segments, free space or the log.

        `into` another file takes half the writing, and leaves this one's free space as it is.
        """
        self.is_being_rewritten = True
        try:
            with self._lock, self.noticing_damage():
                self._writer.execute("insert into records_fts (records_fts) values ('optimize')")
                if into:
                    self._writer.conn.execute("vacuum into ?", [str(into)])
                else:
                    self._writer.conn.execute("vacuum")
                for _ in range(READER_PATIENCE // driver.BUSY_TIMEOUT):
                    if not self._writer.execute("pragma wal_checkpoint(truncate)").fetchone()[0]:
                        return
            raise BacktrailError(f"Another program is reading {self.path}; close it and try again.")
        finally:
            self.is_being_rewritten = False

    def shrink(self) -> bool:
        """Give a little free space back to the disk. False when there is no more."""
        with self._lock, self.noticing_damage():
            db, before = self._writer, self._writer.conn.total_changes
            db.execute("insert into records_fts (records_fts, rank) values ('merge', -200)")
            if db.conn.total_changes - before > 1:
                return True
            pages = db.execute("pragma page_count").fetchone()
            db.conn.executescript("pragma incremental_vacuum(1000)")
            if db.execute("pragma page_count").fetchone() != pages:
                return True
        self.checkpoint()
        return False

    def close(self) -> None:
        with self._lock:
            for db in (*self._readers, self._writer):
                db.close()

    def _connect(self) -> Database:
        connection = driver.connect(self.path, self.key)
        db = Database(connection, self.clock)
        # With a write-ahead log, a commit then survives any crash of ours without an fsync.
        db.execute("pragma synchronous = normal")
        db.execute("pragma foreign_keys = on")
        db.execute(f"pragma journal_size_limit = {WAL_SIZE_LIMIT}")
        return db


def _refuse_newer(db: Database, path: Path) -> None:
    known = {migration.name for migration in migrations.pending(sqlite_utils.Database(memory=True))}
    if any(migration.name not in known for migration in migrations.applied(db)):
        raise BacktrailError(f"{path} was written by a newer Backtrail; update the plugin.")


@contextmanager
def _first_in_line(turnstile: Path | None) -> Iterator[None]:
    """Hold the turnstile's lock while waiting for the database, so that processes take turns.

    SQLite has no queue: a hook would sleep, try again, and find that an import has begun its next
    transaction.
    """
    deadline = time.monotonic() + TURNSTILE_PATIENCE
    with ExitStack() as held:
        with suppress(OSError):  # a full disk is the database's to report
            while turnstile and time.monotonic() < deadline:
                if held.enter_context(locked(turnstile, wait=False)):
                    break
                held.close()
                time.sleep(0.001)
        yield
