"""Stores a transcript's moments through the capture, redaction and exclusions of live events."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from backtrail.base.errors import BadInput
from backtrail.base.home import Home
from backtrail.base.json_values import string
from backtrail.capture.forgotten import Forgotten, Heard, by_turn, had_another_uid
from backtrail.capture.recording import prepared_record, record_event
from backtrail.events.gate import Gate
from backtrail.events.pauses import Pauses, turn_mark
from backtrail.events.switches import Switches
from backtrail.hosts.history import Moment
from backtrail.hosts.host import Circumstances, Host
from backtrail.model import Project, Record
from backtrail.repo.past import PastPlace, PastPlaces
from backtrail.store import record_lists, records, rewinds, sessions, tombstones, turns
from backtrail.store.connection import Database
from backtrail.store.database import Store
from backtrail.transfer.incoming import EXCLUDED, HERE, Tally, in_batches

FORGOTTEN = "forgotten or expired"

Ready = tuple[Heard, Project | None, records.Prepared | None]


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
        self._pasts: dict[str, tuple[str, PastPlace, float]] = {}
        with store.reading() as db:
            self._last_change = records.last_change(db)

    def replay(self, host: Host, moments: Iterable[Moment]) -> None:
        self.sessions.clear()
        self._pasts.clear()
        for batch in in_batches(self._prepare(self._admitted(host, moments))):
            with self._store.reading() if self._tally.dry_run else self._store.writing() as db:
                for ready in batch:
                    self._store_one(db, *ready)

    def _admitted(self, host: Host, moments: Iterable[Moment]) -> Iterator[Heard]:
        for moment in moments:
            folder, past, forgotten_at = self._past_of(moment)
            then = replace(past.place, branch=moment.branch, commit=None, is_past=True)
            given = Circumstances(
                moment.id, moment.at, folder, headless=moment.headless, place=then
            )
            try:
                event = host.to_event(given, moment.payload)
            except BadInput:
                self._tally.skipped["of no session"] += 1
                continue
            heard, refusal = Heard.of(moment, event), self._gate.admit(event, moment.payload)
            reasons = {
                "said during a pause": refusal and refusal.pause,
                "of another tool's background session": refusal and refusal.reason == "background",
                EXCLUDED: refusal,
                FORGOTTEN: event.at <= forgotten_at,
                "private": heard.uids and not event.entry,
            }
            if reason := next((name for name, applies in reasons.items() if applies), None):
                self._tally.skipped[reason] += len(heard.uids[:1])
            elif event.entry or event.action == "notice":
                yield heard

    def _past_of(self, moment: Moment) -> tuple[str, PastPlace, float]:
        """A session's first folder, as the agent may cd later, and when it was forgotten."""
        session = string(moment.payload.get("session_id"))
        if session not in self._pasts:
            folder = os.path.join("/", string(moment.payload.get("cwd")).replace("\0", ""))
            past = self._places.find(folder, moment.remote, moment.commit)
            with self._store.reading() as db:
                self._pasts[session] = folder, past, tombstones.forgotten_at(db, session)
        return self._pasts[session]

    def _prepare(self, admitted: Iterable[Heard]) -> Iterator[Ready]:
        forgotten = Forgotten()
        for turn in by_turn(admitted):
            with self._store.reading() as db:
                is_forgotten = forgotten.covers(db, turn)
            for heard in turn:
                if is_forgotten and heard.is_only_in_transcripts:
                    self._tally.skipped[FORGOTTEN] += 1
                    continue
                project = None if self._tally.dry_run else self._past_of(heard.moment)[1].project()
                yield heard, project, prepared_record(heard.event)

    def _store_one(
        self, db: Database, heard: Heard, project: Project | None, prepared: records.Prepared | None
    ) -> None:
        event = heard.event
        self.sessions.add(event.session)
        self._tally.sessions.add(event.session)
        if prepared and self._is_here(db, heard, prepared.record):
            self._tally.skipped[HERE] += 1
        elif (not prepared or self._tally.admits(db, prepared.record.uid)) and project:
            record_event(db, event, project, prepared, is_past=True)
        if project and prepared and event.action == "prompt" and prepared.record.origin != "user":
            records.take_from_user(db, prepared.record.uid, prepared.record.origin)

    def _is_here(self, db: Database, heard: Heard, record: Record) -> bool:
        """Under another uid, or in another session. Or else it would have nothing to do."""
        event = heard.event
        if event.action == "rewind":
            ids = sessions.ids_of(db, event.session)
            return not any(rewinds.undone(db, one, event) for one in ids)
        if twin := record_lists.twin(db, event.session, record, self._last_change):
            if event.action == "prompt" and not self._tally.dry_run:
                turns.adopt(db, twin, event.turn)
            return True
        is_of_0_1 = any(records.is_known(db, uid) for uid in heard.uids[1:])
        return is_of_0_1 or turns.is_of_a_parent(db, event) or had_another_uid(db, heard)
