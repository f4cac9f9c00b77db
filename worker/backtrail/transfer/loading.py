"""Stores incoming records as they are, in transactions short enough for hooks to pass between."""

import time
from collections.abc import Iterable
from dataclasses import replace

from sqlite_utils import Database

from backtrail.capture.recording import note_failure
from backtrail.edge.privacy.redact import redact
from backtrail.edge.text import headline
from backtrail.model import VERBATIM_KINDS, Record
from backtrail.store import projects, records, sessions, turns
from backtrail.store.database import Store
from backtrail.transfer.incoming import Incoming, Tally

LONGEST_TEXT = 100_000
BATCH_SECONDS = 0.01


class Loader:
    def __init__(
        self, store: Store, tally: Tally, dry_run: bool = False, is_trusted: bool = True
    ) -> None:
        """What an agent imports is not trusted, and gets no further than its notes would."""
        self._is_trusted = is_trusted
        self._store, self._tally, self._dry_run = store, tally, dry_run
        self._projects: dict[str, int] = {}
        self._unresolved: list[tuple[str, list[str], str | None]] = []
        self._would_add: set[str] = set()

    def load(self, source: Iterable[Incoming]) -> None:
        batch, deadline = [], time.monotonic() + BATCH_SECONDS
        for incoming in source:
            if prepared := self._prepare(incoming):
                batch.append((incoming, prepared))
            if time.monotonic() > deadline:
                self._store_batch(batch)
                batch, deadline = [], time.monotonic() + BATCH_SECONDS
        self._store_batch(batch)
        # A record may refer to one further down.
        for start in range(0, len(self._unresolved), 200):
            with self._store.writing() as db:
                for references in self._unresolved[start : start + 200]:
                    if not _link(db, *references):
                        self._tally.skipped["a reference to a record that is not here"] += 1
        self._unresolved = []

    def _prepare(self, incoming: Incoming) -> records.Prepared | None:
        record = incoming.record
        if not self._is_trusted:
            record.origin = record.origin.replace("user", "agent")
            record.approved = record.approved and not record.is_a_persons
            incoming.superseded_by = None
        prepared = records.prepare(record, LONGEST_TEXT)
        if not prepared.record.title:
            self._tally.skipped["empty or wholly private"] += 1
            return None
        return prepared

    def _store_batch(self, batch: list[tuple[Incoming, records.Prepared]]) -> None:
        with self._store.reading() if self._dry_run else self._store.writing() as db:
            for incoming, prepared in batch:
                uid = prepared.record.uid
                if uid in self._would_add or records.is_known(db, uid):
                    is_forgotten = uid not in self._would_add and not records.id_of(db, uid)
                    self._tally.skipped["forgotten" if is_forgotten else "already here"] += 1
                elif self._dry_run:
                    self._would_add.add(uid)
                    self._tally.added += 1
                else:
                    self._file(db, prepared.record)
                    prepared.record.id = records.insert(db, prepared)
                    note_failure(db, prepared.record)
                    self._tally.added += 1
                # Of a record that was here too, since an earlier import may have been cut short.
                references = uid, incoming.sources, incoming.superseded_by
                if not self._dry_run and not _link(db, *references):
                    self._unresolved.append(references)

    def _file(self, db: Database, record: Record) -> None:
        """Under its project, session and turn."""
        if name := headline(redact(record.project or ""), 200).strip("*"):
            if name not in self._projects:
                self._projects[name] = (projects.named(db, name) or projects.add(db, name)).id
            record.project_id = self._projects[name]
        if not record.session:
            return
        record.session_id = sessions.of_import(db, replace(record, session=redact(record.session)))
        latest = None if record.kind == "prompt" else turns.latest(db, record.session_id)
        if latest and record.kind != "note":
            record.turn_id = latest
        elif record.kind in VERBATIM_KINDS:
            record.turn_id = turns.begin(db, record.session_id, None, record.at, "batched")


def _link(db: Database, uid: str, sources: list[str], successor: str | None) -> bool:
    """False if a record that it refers to is unknown."""
    if not (sources or successor) or not (record_id := records.id_of(db, uid)):
        return True
    found = {other: records.id_of(db, other) for other in filter(None, [*sources, successor])}
    records.cite(db, record_id, [i for other in sources if (i := found[other]) and i != record_id])
    if successor and (successor_id := found[successor]):
        old, new = records.get(db, [record_id])[0], records.get(db, [successor_id])[0]
        if not old.superseded_by and records.current_id(db, successor_id) != record_id:
            records.supersede(db, record_id, successor_id, max(new.at, old.at))
    return all(found[other] or records.is_known(db, other) for other in found)
