"""After rows are deleted, their text is still in the files. This takes it out, and checks."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.base.system.disk import describe
from backtrail.base.text import count
from backtrail.curate.file_search import files_holding
from backtrail.hosts.registry import HOSTS
from backtrail.model import Heading
from backtrail.search.vectors.index import VectorIndex
from backtrail.store import erasing, file_notes, projects
from backtrail.store.connection import Database
from backtrail.store.database import Store
from backtrail.store.file import backups, catching_up
from backtrail.store.file.driver import Damaged
from backtrail.store.file.opening import ask_backups, catch_up

T = TypeVar("T")
MOST_SESSIONS_NAMED = 50
# Rewriting so much of a file takes about as long as removing one record from it.
BYTES_PER_RECORD = 8_000


class Progress:
    """How far an erasing has come. Each file has its records removed, and is then rewritten."""

    def __init__(self, records: int, files: list[Path]) -> None:
        self._records = records
        self._work = {file: records + file.stat().st_size / BYTES_PER_RECORD for file in files}
        self._done = dict.fromkeys(files, 0.0)
        self._began = self._noted_at = time.monotonic()

    def removing(self, file: Path) -> Callable[[float], None]:
        """Return a function to call with the share of the records that is gone from the file."""
        return lambda share: self._note(file, share * self._records)

    def rewritten(self, file: Path) -> None:
        self._note(file, self._work.get(file, 0))

    def to_json(self) -> dict[str, Any]:
        share = sum(self._done.values()) / (sum(self._work.values()) or 1)
        end = self._began + (self._noted_at - self._began) / share if share else None
        return {"share": share, "seconds_left": end and max(round(end - time.monotonic()), 1)}

    def _note(self, file: Path, done: float) -> None:
        if file in self._done:  # and is not a backup that was made meanwhile
            self._done[file], self._noted_at = done, time.monotonic()


class Scrubber:
    def __init__(self, home: Home, store: Store, vectors: VectorIndex) -> None:
        self._home, self._store, self._vectors = home, store, vectors
        self._lock = threading.Lock()
        self.problem: str | None = None

    def back_up(self, by_hand: bool) -> Path | None:
        """Take a backup, if one is due or asked for by hand.

        The scrubber does this, so that no copy is half made while the others are being scrubbed.
        """
        with self._lock, self._store.noticing_damage():
            with self._store.reading() as db:
                is_due = projects.size(db, None) and backups.is_due(self._home, self._store.clock)
            if by_hand or is_due:
                return backups.take(
                    self._home, self._store.clock, self._store.key, "manual" if by_hand else "daily"
                )
        return None

    def ask_backups(self, question: Callable[[Database], T]) -> list[T]:
        with self._lock:
            return list(ask_backups(self._home, self._store.clock, question).values())

    def progress_for(self, records: int) -> Progress:
        with self._lock:  # so that no backup goes meanwhile
            return Progress(records, [self._home.database, *backups.every(self._home)])

    def scrub(self, progress: Progress | None = None) -> None:
        """Take forgotten text out of all files, if that is due.

        It stays due until it is done, so a crash only delays it.
        """
        with self._lock:
            try:
                self._scrub(progress or Progress(0, []))
            except (BacktrailError, OSError) as error:
                self.problem = (
                    f"What was forgotten is no longer shown, but is still on disk. "
                    f"{describe(error)} Then {self._home.command('flush')} erases it."
                )
                raise BacktrailError(self.problem) from error
            self.problem = None

    def _scrub(self, progress: Progress) -> None:
        with self._store.reading() as db:
            if not erasing.is_unscrubbed(db):
                return
            removal, now = erasing.last_removal(db), catching_up.changes(db)
        self._vectors.discard()
        # SQLite works outside Python's lock. More threads would need more room on the disk.
        with ThreadPoolExecutor(1) as beside:
            in_backups = beside.submit(self._scrub_backups, now, progress)
            self._store.rewrite_file()
            progress.rewritten(self._home.database)
            in_backups.result()
        for leftover in (*self._home.spool.glob("*.damaged"), *self._home.path.glob("**/*.draft")):
            leftover.unlink(missing_ok=True)
        for log in self._home.logs.iterdir():
            if not log.name.startswith("missed"):  # those never quote an event
                os.truncate(log, 0)
        with self._store.writing() as db:
            erasing.set_unscrubbed(db, erasing.last_removal(db) != removal)

    def _scrub_backups(self, now: catching_up.Changes, progress: Progress) -> None:
        for backup in ask_backups(self._home, self._store.clock, lambda db: None):
            with suppress(Damaged):  # `remains` names it, if it holds the text
                catch_up(self._home, self._store.clock, backup, now, progress.removing(backup))
            progress.rewritten(backup)

    def remains(self, needles: list[str], forgotten: list[Heading]) -> list[str]:
        """Return a sentence for each place where the text may still be."""
        found = []
        with self._store.reading() as db:
            holders = sorted({i for text in needles for i in erasing.still_holding(db, text)})
        if holders:
            listed = ", ".join(f"m{record_id}" for record_id in holders[:10])
            found.append(
                f"The same text is still in {count(len(holders), 'other record')}: {listed}."
            )
        elif files := files_holding(self._home.path.rglob("*"), needles):
            found.append(f"The same text is still in {', '.join(files)}.")
        found += [
            f"{path} is damaged, and was left as it is."
            for path in self._home.path.glob("damaged-*.db")
        ]
        if any(record.uid.startswith(file_notes.MARK) for record in forgotten):
            found.append("Its file in notes_folders still holds it. Backtrail never edits those.")
        if sessions := sorted({record.session for record in forgotten if record.session}):
            more = "\n…" if sessions[MOST_SESSIONS_NAMED:] else ""
            keys = "\n".join(sessions[:MOST_SESSIONS_NAMED])
            found.append(
                "Backtrail cannot reach the agent's own transcripts. Those of at least "
                f"{count(len(sessions), 'session')} hold it, under {_transcript_folders()}:\n"
                f"{keys}{more}"
            )
        return [
            *found,
            "It cannot reach exports, your own copies, or what a model provider was sent.",
        ]


def _transcript_folders() -> str:
    folders = [folder for host in HOSTS.values() for folder in host.history.folders()]
    return " or ".join(map(str, list(filter(Path.exists, folders)) or folders[:1]))
