"""Takes from a session's transcript what its hooks did not tell, before a turn is distilled."""

import logging
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.base.place import locate
from backtrail.base.text import count
from backtrail.capture import tailing
from backtrail.capture.echoes import mask_stored_echoes
from backtrail.capture.intake import Intake
from backtrail.capture.recording import prepared_record, record_late
from backtrail.capture.tailing import Reading
from backtrail.capture.transcript_turns import Heard, TurnFilter, by_turn
from backtrail.events.event import Event
from backtrail.events.gate import Gate
from backtrail.events.withheld import Withheld
from backtrail.hosts.history import Moment
from backtrail.hosts.host import Circumstances
from backtrail.hosts.registry import HOSTS
from backtrail.settings import SettingsFile
from backtrail.store import records, transcripts
from backtrail.store.database import Store
from backtrail.store.file.driver import StoreError
from backtrail.store.transcripts import Followed

log = logging.getLogger(__name__)

# A client may write a turn's last rows after its Stop hook. So long they are waited for.
LAG_SECONDS = 3


class Listener:
    def __init__(
        self,
        home: Home,
        store: Store,
        settings: SettingsFile,
        intake: Intake,
        scrub: Callable[[], None],
    ) -> None:
        self._home, self._store, self._intake, self._scrub = home, store, intake, scrub
        # A gate of its own, since a transcript's times are not its hooks'.
        self._withheld, markers = Withheld(home), Home(home.state / "transcripts")
        self._gate = Gate(self._withheld, markers, lambda: settings.load().switches)
        self._lock = threading.Lock()

    def catch_up(self, ripe_turns: Iterable[int], waits: bool = True) -> None:
        """With the sessions in which a turn has ended, or is about to be distilled."""
        with self._lock:
            with self._store.reading() as db:
                sessions = transcripts.to_read(db, ripe_turns)
            for session in sessions:
                self._listen(session, waits)

    def problem(self) -> str | None:
        with self._store.reading() as db:
            failing = transcripts.failing(db, db.clock.now() - 86_400)
        if not failing:
            return None
        path, error = failing[0]
        return (
            f"{count(len(failing), 'transcript')} could not be read, so narration and declined "
            f"calls are missing ({path}: {error}); {self._home.command('import PATH')} adds them."
        )

    def _listen(self, session: Followed, waits: bool) -> None:
        readings = [tailing.read_on(session, file) for file in tailing.files_of(session)]
        try:
            if waits and any(self._lags(session, reading) for reading in readings):
                return
            self._hear(session, readings)
        except StoreError:
            raise
        except Exception as error:  # a fault of ours must not hold up the distiller
            log.exception("Could not read a transcript of session %s", session.id)
            readings = [Reading(one.file, error=tailing.fault(error)) for one in readings]
        with self._store.writing() as db:
            for one in readings:
                transcripts.mark_read(db, session, one.file, one.cursor, one.error)

    def _lags(self, session: Followed, reading: Reading) -> bool:
        file = reading.file
        waited = self._store.clock.now() - (file.due_at or 0)
        if not (file.awaited and 0 <= waited < LAG_SECONDS):
            return False
        if not HOSTS[session.agent].tells_replies:  # the file itself may be yet to come
            stops = _events(session, [moment for moment in reading.fresh if moment.name == "Stop"])
            return not any(stop.event.turn == file.awaited for stop in stops)
        if not reading.cursor:
            return False
        replies = _events(session, [moment for moment in reading.moments if moment.name == "Stop"])
        return not any(file.awaited in reply.uids for reply in replies)

    def _hear(self, session: Followed, readings: list[Reading]) -> None:
        if not (fresh := {id(moment) for reading in readings for moment in reading.fresh}):
            return
        moments = [moment for reading in readings for moment in reading.moments]
        turn_filter, had_echoes = TurnFilter(self._withheld), False
        events = _events(session, sorted(moments, key=lambda moment: moment.at))
        for turn in by_turn(events, lambda heard: heard):
            # The gate sees all, also of turns that may not be kept, to learn what is private.
            refusals = [self._gate.admit(heard.event) for heard in turn]
            with self._store.reading() as db:
                verdict = turn_filter.judge(db, turn)
            for heard, refusal in zip(turn, refusals, strict=True):
                if id(heard.moment) in fresh:
                    had_echoes |= heard.event.private and self._mask_echoes(session, heard.event.at)
                    if not refusal:
                        self._take(session, heard, verdict == "whole")
        if had_echoes:
            with suppress(BacktrailError):  # the scrubber reports it as its problem
                self._scrub()

    def _mask_echoes(self, session: Followed, since: float) -> bool:
        if not (state := self._withheld.of(session.key)):
            return False
        with self._store.writing() as db:
            return mask_stored_echoes(db, session, since, state.masks)

    def _take(self, session: Followed, heard: Heard, is_whole: bool) -> None:
        event = heard.event
        if event.action in ("prompt", "notice") and not heard.moment.is_queued:
            self._correct_origin(session, heard)  # its hook has stored it
        elif event.action == "rewind":  # it holds nobody's words
            self._add(session, event)
        elif event.action == "compacted" or not is_whole:  # a summary may span left-out turns
            return
        elif self._is_new(session, heard) and self._intake.admits_late(event):
            self._add(session, event)

    def _is_new(self, session: Followed, heard: Heard) -> bool:
        """Return whether the event is new, and belongs to a turn whose start was recorded."""
        event = heard.event
        if not event.entry or event.turn not in session.admitted:
            return False
        with self._store.reading() as db:
            return not any(records.is_known(db, uid) for uid in heard.uids)

    def _add(self, session: Followed, event: Event) -> None:
        if prepared := prepared_record(event):
            with self._store.writing() as db:
                record_late(db, event, session, prepared)

    def _correct_origin(self, session: Followed, heard: Heard) -> None:
        """The transcript marks prompts that no person typed, where the hook's payload does not."""
        entry, uid = heard.event.entry, session.admitted.get(heard.event.turn or "")
        if uid and heard.moment.payload.get("source"):
            with self._store.writing() as db:
                records.take_from_user(db, uid, entry.origin if entry else "agent")


def _events(session: Followed, moments: list[Moment]) -> list[Heard]:
    host, folder = HOSTS[session.agent], session.transcripts[0].folder
    place, heard = locate(folder), []
    for moment in moments:
        then = replace(place, branch=moment.branch, commit=None, is_past=True)
        given = Circumstances(moment.id, moment.at, folder, headless=session.headless, place=then)
        payload = moment.payload | {"session_id": session.key}  # a fork's rows may name its parent
        heard.append(Heard.of(moment, host.to_event(given, payload)))
    return heard
