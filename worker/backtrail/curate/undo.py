"""Takes back the user's latest decision on a lesson, a thread, a hint or a record in review."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace

from backtrail.base.errors import BadInput
from backtrail.model import Record
from backtrail.store import (
    erasing,
    evidence,
    proposals,
    record_links,
    record_lists,
    records,
    replacements,
    shares,
    wrong_hints,
)
from backtrail.store.connection import Database
from backtrail.store.database import Store


@dataclass(frozen=True)
class _Snapshot:
    """All that a decision can change about one record."""

    record: Record
    proposals: list[proposals.Row]
    replaced: list[int]
    is_marked_wrong: bool


class Undo:
    """It keeps one decision, and only in memory, since that may hold text that was erased."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._latest: dict[str, tuple[list[_Snapshot], object]] = {}

    def record(self, ids: list[int], decide: Callable[[], object]) -> str:
        """Make a decision on these records, and return the key that takes it back, or ""."""
        with self._store.reading() as db:
            targets = [one for i in ids for one in proposals.of_record(db, i) if one]
            before = [_snapshot(db, one) for one in records.get(db, [*ids, *targets])]
        decide()
        with self._store.reading() as db:
            if shares.ownership(db, [*records.uids_of(db, targets).values()]):
                return ""  # A hub that has heard of a replacement keeps it.
            key = secrets.token_urlsafe(9)
            self._latest = {key: (before, _stamp(db, before))}
        return key

    def take_back(self, key: str) -> None:
        before, stamp = self._latest.pop(key, ([], None))
        with self._store.writing() as db:
            if stamp != _stamp(db, before):
                raise BadInput("This can no longer be undone, because more has changed since.")
            for snapshot in before:
                _restore(db, snapshot)


def _snapshot(db: Database, record: Record) -> _Snapshot:
    replaced = [old.id for old in record_lists.replaced_by(db, record.id)]
    is_marked_wrong = bool(wrong_hints.among(db, [record.id]))
    return _Snapshot(record, proposals.rows(db, record.id), replaced, is_marked_wrong)


def _stamp(db: Database, before: list[_Snapshot]) -> object:
    """It changes with any of the records, and whenever anything is forgotten."""
    current = record_lists.by_ids(db, [one.record.id for one in before])
    return erasing.last_removal(db), [one.change for one in current]


def _restore(db: Database, snapshot: _Snapshot) -> None:
    record, record_id = snapshot.record, snapshot.record.id
    if records.uids_of(db, [record_id]):
        records.rewrite(db, record_id, record)
    else:  # Rejecting erased it, and an id is never used twice.
        record_id = records.insert(db, records.prepare(replace(record, uid="")))
    for old in record_lists.replaced_by(db, record_id):
        if old.id not in snapshot.replaced:
            replacements.withdraw(db, old.uid, record.uid)
            records.set_superseded(db, old.id, None, None)
            evidence.lift_ban(db, [old.id])
    if record.standing == "rejected":
        evidence.ban(db, [record_id])
    elif not record.superseded_by:
        evidence.lift_ban(db, [record_id])
    record_links.add(db, record_id, records.uids_of(db, record.links).values())
    for other in records.uids_of(db, record.linked_from):
        record_links.add(db, other, records.uids_of(db, [record_id]).values())
    proposals.put_back(db, record_id, snapshot.proposals)
    (wrong_hints.add if snapshot.is_marked_wrong else wrong_hints.remove)(db, [record_id])
