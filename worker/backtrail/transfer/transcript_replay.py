"""Stores a transcript's events through the gate and the capture of live ones."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from backtrail.base.home import Home
from backtrail.base.place import Place
from backtrail.capture.filing import Target, file_event, target_of
from backtrail.capture.recording import prepared_record, record_event
from backtrail.capture.transcript_turns import (
    TranscriptEvent,
    TurnFilter,
    Verdict,
    by_turn,
    had_another_uid,
)
from backtrail.events.gate import Gate, Refusal
from backtrail.events.switches import DEFAULT_SKIP_TOOLS, Switches
from backtrail.events.withheld import Withheld
from backtrail.model import Project, Record
from backtrail.repo.past import PastPlace, PastPlaces
from backtrail.store import record_lists, records, rewinds, tombstones, turns
from backtrail.store.connection import Database
from backtrail.store.database import Store
from backtrail.transfer.incoming import EXCLUDED, HERE, ROUTINE, Tally, in_batches
from backtrail.transfer.transcript_parsing import Parsed, Start

FORGOTTEN = "forgotten or expired"
KEPT_OUT = "kept out by a pause, BACKTRAIL_DISABLE or a forgetting"
BACKGROUND = "of another tool's background session"
MOST_AT_ONCE = 16  # in one transaction, of about five milliseconds

Ready = tuple[TranscriptEvent, Project | None, Target | None, records.Prepared | None]


class Replayer:
    def __init__(
        self, home: Home, store: Store, switches: Switches, tally: Tally, scratch: Path
    ) -> None:
        """Private turns are noted in `scratch`, since a transcript's times are not its hooks'."""
        self._store, self._tally, self._places = store, tally, PastPlaces(store, switches)
        self._withheld = Withheld(home, tally.dry_run)
        self._gate = Gate(self._withheld, Home(scratch), lambda: switches)
        self.sessions: set[str] = set()  # of the last replay
        self._pasts: dict[Start, tuple[PastPlace, float]] = {}
        with store.reading() as db:
            self._last_change = records.last_change(db)

    def place_of(self, start: Start) -> Place:
        return self._past_of(start)[0].place

    def replay(self, parsed: Iterable[Parsed]) -> None:
        self.sessions.clear()
        for batch in in_batches(self._admitted(parsed), MOST_AT_ONCE):
            with self._store.reading() if self._tally.dry_run else self._store.writing() as db:
                for ready in batch:
                    self._store_one(db, *ready)
        self._pasts.clear()

    def _admitted(self, parsed: Iterable[Parsed]) -> Iterator[Ready]:
        filters = defaultdict[str, TurnFilter](lambda: TurnFilter(self._withheld))
        for turn in by_turn(parsed, lambda one: one.found):
            turn_filter = filters[turn[0].start.session]
            entries = [one.found.event.entry for one in turn]
            refusals = [self._gate.admit(one.found.event) for one in turn]
            with self._store.reading() as db:
                verdict = turn_filter.judge(db, [one.found for one in turn])
            for one, entry, refusal in zip(turn, entries, refusals, strict=True):
                start, found, prepared = one
                if reason := self._why_skipped(one, refusal, verdict, turn_filter):
                    self._tally.skipped[reason] += len(found.uids[:1])
                elif found.event.entry or found.event.action == "notice":
                    if found.event.entry != entry:  # The gate has masked it.
                        prepared = prepared_record(found.event)
                    project = None if self._tally.dry_run else self._past_of(start)[0].project()
                    target = target_of(found.event, self._places.projects) if project else None
                    yield found, project, target, prepared

    def _why_skipped(
        self, one: Parsed, refusal: Refusal | None, verdict: Verdict, turn_filter: TurnFilter
    ) -> str | None:
        found, event = one.found, one.found.event
        if (
            refusal
            and refusal.reason == "skipped"
            and event.entry
            and event.entry.tool in DEFAULT_SKIP_TOOLS
        ):
            return ROUTINE
        if refusal:
            return BACKGROUND if refusal.reason == "background" else EXCLUDED
        if event.at <= self._past_of(one.start)[1]:
            turn_filter.keep_out(found)
            return FORGOTTEN
        if verdict in ("kept out", "copy") and event.action != "rewind":
            return KEPT_OUT if verdict == "kept out" else HERE
        if verdict == "forgotten" and found.is_only_in_transcripts:
            return FORGOTTEN
        is_revealing = event.action == "compacted" and not turn_filter.may_summarise(event)
        return "private" if found.uids and (is_revealing or not event.entry) else None

    def _past_of(self, start: Start) -> tuple[PastPlace, float]:
        """Return where a session took place, and when it was forgotten."""
        if start not in self._pasts:
            past = self._places.find(start.folder, start.remote, start.commit)
            with self._store.reading() as db:
                self._pasts[start] = past, tombstones.forgotten_at(db, start.session)
        return self._pasts[start]

    def _store_one(
        self,
        db: Database,
        found: TranscriptEvent,
        project: Project | None,
        target: Target | None,
        prepared: records.Prepared | None,
    ) -> None:
        event = found.event
        self.sessions.add(event.session)
        self._tally.sessions.add(event.session)
        if prepared and self._is_here(db, found, prepared.record):
            self._tally.skipped[HERE] += 1
        elif (not prepared or self._tally.admits(db, prepared.record.uid)) and project:
            event, project = file_event(db, event, project, target)
            if event is not found.event:
                prepared = prepared_record(event)
            record_event(db, event, project, prepared, is_past=True)
        if project and prepared and event.action == "prompt" and prepared.record.origin != "user":
            records.take_from_user(db, prepared.record.uid, prepared.record.origin)

    def _is_here(self, db: Database, found: TranscriptEvent, record: Record) -> bool:
        """Return whether it is stored under another uid, or is a rewind with nothing to undo."""
        event = found.event
        if event.action == "rewind":
            return not rewinds.undone(db, event)
        if twin := record_lists.twin(db, event.session, record, self._last_change):
            if event.action == "prompt" and not self._tally.dry_run:
                turns.adopt(db, twin, event.turn)
            return True
        is_of_0_1 = any(records.is_known(db, uid) for uid in found.uids[1:])
        return is_of_0_1 or had_another_uid(db, found)
