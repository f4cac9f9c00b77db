"""Stores a transcript's moments through the capture, redaction and exclusions of live events."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from backtrail.base.errors import BadInput
from backtrail.base.home import Home
from backtrail.base.json_values import string
from backtrail.capture.recording import prepared_record, record_event
from backtrail.events.event import Event
from backtrail.events.gate import Gate
from backtrail.events.pauses import Pauses, turn_mark
from backtrail.events.switches import Switches
from backtrail.hosts.history import Moment
from backtrail.hosts.host import Circumstances, Host
from backtrail.model import Project, Record
from backtrail.privacy.values import REDACTED
from backtrail.repo.past import PastPlace, PastPlaces
from backtrail.store import record_lists, records, tombstones, turns
from backtrail.store.connection import Database
from backtrail.store.database import Store
from backtrail.transfer.incoming import EXCLUDED, Tally, in_batches

Ready = tuple[Event, Project | None, records.Prepared | None]


class Replayer:
    def __init__(
        self, home: Home, store: Store, switches: Switches, tally: Tally, scratch: Path
    ) -> None:
        """Private turns are noted in `scratch`, since a transcript's times are not its hooks'."""
        self._store, self._tally, self._places = store, tally, PastPlaces(store, switches)
        paused = Pauses(home).paused_turns()
        self._gate = Gate(
            Home(scratch),
            lambda: switches,
            lambda event: "then" if turn_mark(event) in paused else None,
        )
        self.sessions: set[str] = set()  # of the last replay
        with store.reading() as db:
            self._last_change = records.last_change(db)

    def replay(self, host: Host, moments: Iterable[Moment]) -> None:
        self.sessions.clear()
        for batch in in_batches(self._prepare(host, moments)):
            with self._store.reading() if self._tally.dry_run else self._store.writing() as db:
                for ready in batch:
                    self._store_one(db, *ready)

    def _prepare(self, host: Host, moments: Iterable[Moment]) -> Iterator[Ready]:
        homes: dict[object, tuple[str, PastPlace, float]] = {}
        for moment in moments:
            session = string(moment.payload.get("session_id"))
            if session not in homes:  # its first folder, as the agent may cd later
                folder = os.path.join("/", string(moment.payload.get("cwd")).replace("\0", ""))
                past = self._places.find(folder, moment.remote, moment.commit)
                with self._store.reading() as db:
                    homes[session] = folder, past, tombstones.forgotten_at(db, session)
            folder, past, forgotten_at = homes[session]
            then = replace(past.place, branch=moment.branch, commit=None, is_past=True)
            given = Circumstances(
                moment.id, moment.at, folder, headless=moment.headless, place=then
            )
            try:
                event = host.to_event(given, moment.payload)
            except BadInput:
                self._tally.skipped["of no session"] += 1
                continue
            had_entry, refusal = bool(event.entry), self._gate.admit(event, moment.payload)
            reasons = {
                "said during a pause": refusal and refusal.pause,
                EXCLUDED: refusal,
                "forgotten or expired": event.at <= forgotten_at,
                "private": had_entry and not event.entry,
            }
            if reason := next((name for name, applies in reasons.items() if applies), None):
                self._tally.skipped[reason] += had_entry
            elif event.entry or event.action == "notice":
                project = None if self._tally.dry_run else past.project()
                yield event, project, prepared_record(event)

    def _store_one(
        self, db: Database, event: Event, project: Project | None, prepared: records.Prepared | None
    ) -> None:
        twin = prepared and record_lists.twin(db, event.session, prepared.record, self._last_change)
        if prepared and (twin or turns.is_of_a_parent(db, event)):
            self._tally.skipped["already here"] += 1
            if twin and project and event.action == "prompt":
                turns.adopt(db, twin, event.turn)
        elif prepared and _had_another_uid(db, event, prepared.record):
            self._tally.skipped["already here"] += 1
        elif (not prepared or self._tally.admits(db, prepared.record.uid)) and project:
            record_event(db, event, project, prepared, is_past=True)
        self.sessions.add(event.session)
        self._tally.sessions.add(event.session)


def _had_another_uid(db: Database, event: Event, record: Record) -> bool:
    """A message's uid hashes its text, in which 0.1.0 found fewer secrets. It may be forgotten."""
    is_changed = record.kind != "tool" and REDACTED in record.text
    return (
        is_changed and not records.is_known(db, record.uid) and turns.was_stored_by_0_1(db, event)
    )
