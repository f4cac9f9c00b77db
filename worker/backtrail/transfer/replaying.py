"""Stores a transcript's moments through the capture, redaction and exclusions of live events."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace

from sqlite_utils import Database

from backtrail.capture.recording import prepared_record, record_event
from backtrail.capture.screening import Screen
from backtrail.capture.transcripts import Moment
from backtrail.edge.adapters.hooks import to_event
from backtrail.edge.adapters.payload import string
from backtrail.edge.errors import BadInput
from backtrail.edge.event import Envelope, Event
from backtrail.edge.home import Home
from backtrail.edge.pauses import Pauses, turn_mark
from backtrail.edge.switches import Switches
from backtrail.model import Project
from backtrail.repo.past import PastPlace, PastPlaces
from backtrail.store import erasing, records, replays
from backtrail.store.database import Store
from backtrail.transfer.incoming import EXCLUDED, Tally, in_batches

Ready = tuple[Event, Project | None, records.Prepared | None]


class Replayer:
    def __init__(self, store: Store, switches: Switches, screen: Screen, tally: Tally) -> None:
        self._store, self._switches, self._screen, self._tally = store, switches, screen, tally
        self._places = PastPlaces(store, switches)
        self._paused_turns = Pauses(Home()).paused_turns()
        self.sessions: set[str] = set()  # of the last replay
        with store.reading() as db:
            self._last_change = records.last_change(db)

    def replay(self, moments: Iterable[Moment]) -> None:
        self.sessions.clear()
        for batch in in_batches(self._prepare(moments)):
            with self._store.reading() if self._tally.dry_run else self._store.writing() as db:
                for ready in batch:
                    self._store_one(db, *ready)

    def _prepare(self, moments: Iterable[Moment]) -> Iterator[Ready]:
        homes: dict[object, tuple[str, PastPlace, float]] = {}
        for moment in moments:
            session = string(moment.payload.get("session_id"))
            if session not in homes:  # its first folder, as the agent may cd later
                folder = os.path.join("/", string(moment.payload.get("cwd")).replace("\0", ""))
                past = self._places.find(folder, moment.remote, moment.commit)
                with self._store.reading() as db:
                    homes[session] = folder, past, erasing.forgotten_at(db, session)
            folder, past, forgotten_at = homes[session]
            env = {"CLAUDE_PROJECT_DIR": folder, "CLAUDE_CODE_ENTRYPOINT": "sdk" * moment.headless}
            then = replace(past.place, branch=moment.branch, commit=None, is_past=True)
            try:
                event = to_event(Envelope(moment.id, moment.at, env), moment.payload, then)
            except BadInput:
                self._tally.skipped["of no session"] += 1
                continue
            had_entry, event.headless = bool(event.entry), moment.headless
            self._screen.admit(event, moment.payload)
            self._screen.mask_event(event)
            reasons = {
                EXCLUDED: self._switches.excludes(event) or self._switches.skips(event),
                "said during a pause": turn_mark(event) in self._paused_turns,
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
        twin = prepared and replays.twin(db, event.session, prepared.record, self._last_change)
        if prepared and (twin or replays.is_of_a_parent(db, event)):
            self._tally.skipped["already here"] += 1
            if twin and project and event.action == "prompt":
                replays.adopt_turn(db, twin, event.turn)
        elif (not prepared or self._tally.admits(db, prepared.record.uid)) and project:
            record_event(db, event, project, prepared, is_past=True)
        self.sessions.add(event.session)
        self._tally.sessions.add(event.session)
