"""What every source of an import is turned into, and the count of how it went."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from backtrail.model import Record
from backtrail.store import expiry, records
from backtrail.store.connection import Database

MOST_ERRORS_NAMED = 20
BATCH_SECONDS = 0.01
EXCLUDED, HERE = "in excluded_projects or skip_tools", "already here"
ROUTINE = "routine calls that hold nothing to remember"

T = TypeVar("T")
Advance = Callable[[int], None]
# It begins a stage of long work, by its title and its size.
Stages = Callable[[str, int], Advance]


def unseen(title: str, total: int) -> Advance:
    return lambda size: None


@dataclass
class Incoming:
    """A record that names its project and session, and refers to others by uid."""

    record: Record
    sources: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    superseded_by: str | None = None
    superseded_at: float | None = None
    turn: str | None = None  # the first record in it
    is_headless: bool = False  # its session


@dataclass
class Tally:
    dry_run: bool = False
    added: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    errors: list[str] = field(default_factory=list)
    sessions: set[str] = field(default_factory=set)
    _would_add: set[int] = field(default_factory=set)

    def admits(self, db: Database, uid: str, even_if_expired: bool = False) -> bool:
        """Count the record, and return whether it is to be stored."""
        if hash(uid) in self._would_add or records.id_of(db, uid):
            self.skipped[HERE] += 1
        elif records.is_known(db, uid) and not (even_if_expired and expiry.has_expired(db, uid)):
            self.skipped["forgotten or expired"] += 1
        else:
            self.added += 1
            if self.dry_run:
                self._would_add.add(hash(uid))
            return not self.dry_run
        return False

    def damaged(self, where: str, why: object) -> None:
        self.skipped["damaged"] += 1
        if len(self.errors) < MOST_ERRORS_NAMED:
            self.errors.append(f"{where}: {why}")

    def fruitless(self, path: object) -> None:
        self.skipped["files that gave no record"] += 1
        if len(self.errors) < MOST_ERRORS_NAMED:
            self.errors.append(f"{path} holds nothing that could become a record.")

    def add(self, other: "Tally") -> None:
        """Add what another tally has skipped."""
        self.skipped += other.skipped
        self.errors = [*self.errors, *other.errors][:MOST_ERRORS_NAMED]

    @property
    def total(self) -> int:
        return self.added + self.skipped.total()

    def to_json(self) -> dict[str, Any]:
        return {"added": self.added, "skipped": dict(+self.skipped), "errors": self.errors}


def in_batches(source: Iterable[T], most: int | None = None) -> Iterator[list[T]]:
    """Yield batches small enough for a transaction that a hook may have to wait for."""
    batch, deadline = [], time.monotonic() + BATCH_SECONDS
    for item in source:
        batch.append(item)
        if len(batch) == most or time.monotonic() > deadline:
            yield batch
            batch, deadline = [], time.monotonic() + BATCH_SECONDS
    yield batch
