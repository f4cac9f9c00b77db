"""Takes from a session's transcript what its hooks did not tell, before a turn is distilled."""

import logging
import os
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from backtrail.base.errors import BacktrailError, BadInput
from backtrail.base.home import Home
from backtrail.base.place import locate
from backtrail.base.text import count
from backtrail.capture import tailing
from backtrail.capture.echoes import mask_stored_echoes
from backtrail.capture.forgotten import Forgotten, Heard, by_turn
from backtrail.capture.intake import Intake
from backtrail.capture.recording import prepared_record, record_late
from backtrail.capture.tailing import Tail
from backtrail.events import private_turns
from backtrail.events.gate import Gate
from backtrail.events.pauses import Pauses, turn_mark
from backtrail.hosts.history import Moment
from backtrail.hosts.host import Circumstances
from backtrail.hosts.registry import HOSTS
from backtrail.settings import SettingsFile
from backtrail.store import record_lists, records, tombstones, transcripts
from backtrail.store.database import Store
from backtrail.store.file.driver import StoreError
from backtrail.store.transcripts import Followed, Transcript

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
        self._markers = Home(home.state / "transcripts")
        self._gate = Gate(self._markers, lambda: settings.load().switches, lambda event: None)
        self._met: set[int] = set()  # the sessions whose private words this process has learned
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
        files, tails, errors = _with_subagents(session), {}, dict[str, str]()
        try:
            for file in files:
                try:
                    if tail := _tail_of(session, file):
                        tails[file.path] = tail
                except OSError as error:
                    errors[file.path] = error.strerror or "it is not a file"
            if waits and any(
                self._lags(session, f, tails[f.path]) for f in files if f.path in tails
            ):
                return
            self._hear(session, files, list(tails.values()))
        except StoreError:
            raise
        except Exception as error:  # a fault of ours must not hold up the distiller
            log.exception("Could not read a transcript of session %s", session.id)
            errors, tails = {files[0].path: f"{type(error).__name__} in Backtrail"}, {}
        with self._store.writing() as db:
            for file in files:
                cursor = tails[file.path].cursor if file.path in tails else file.cursor
                transcripts.mark_read(
                    db, session, replace(file, cursor=cursor), errors.get(file.path)
                )

    def _lags(self, session: Followed, file: Transcript, tail: Tail) -> bool:
        waited = self._store.clock.now() - (file.due_at or 0)
        if not file.awaited or not 0 <= waited < LAG_SECONDS:
            return False
        replies = _events(session, [moment for moment in tail.moments if moment.name == "Stop"])
        return not any(file.awaited in reply.uids for reply in replies)

    def _hear(self, session: Followed, files: list[Transcript], tails: list[Tail]) -> None:
        fresh = {id(moment) for tail in tails for moment in tail.fresh}
        if not fresh:
            return
        moments = [moment for tail in tails for moment in tail.moments]
        if (
            session.id not in self._met
            and private_turns.marker(self._markers, session.key).exists()
        ):
            history = HOSTS[session.agent].history
            for file in (file for file in files if file.cursor and os.path.isfile(file.path)):
                moments += tailing.read_before(history, Path(file.path), file.cursor or {})
        heard = _events(session, sorted(moments, key=lambda moment: moment.at))
        forgotten = Forgotten()
        for turn in by_turn(heard):
            new = [one for one in turn if self._passes(session, one) and id(one.moment) in fresh]
            with self._store.reading() as db:
                is_forgotten = forgotten.covers(db, turn)
            self._keep(session, [one for one in new if not is_forgotten or _corrects(one)])
        self._met.add(session.id)

    def _passes(self, session: Followed, heard: Heard) -> bool:
        """Every moment is shown to the gate, which learns its private words."""
        event = heard.event
        refusal = self._gate.admit(event, heard.moment.payload)
        if event.private:
            words = self._gate.private_words(session.key)
            self._intake.learn(session.key, words)
            with self._store.writing() as db:
                had_echoes = mask_stored_echoes(db, session, event.at, words)
            if had_echoes:
                with suppress(BacktrailError):  # the scrubber reports it as its problem
                    self._scrub()
        # A rewind adds no text, and may be noted under the id of any turn.
        return not refusal and (event.turn in session.admitted or event.action == "rewind")

    def _keep(self, session: Followed, turn: list[Heard]) -> None:
        paused = Pauses(self._home).paused_turns()
        for heard in turn:
            event = heard.event
            if event.action in ("prompt", "notice") and not heard.moment.is_queued:
                self._correct_origin(session, heard)  # its hook has stored it
                continue
            with self._store.reading() as db:
                is_known = any(records.is_known(db, uid) for uid in heard.uids)
                is_erased = event.at <= tombstones.forgotten_at(db, session.key)
            if is_known or is_erased or turn_mark(event) in paused:
                continue
            if self._intake.admits_late(event) and (prepared := prepared_record(event)):
                with self._store.writing() as db:
                    last = records.last_change(db)
                    is_message = event.action in ("prompt", "reply", "compacted")
                    if not (
                        is_message and record_lists.twin(db, session.key, prepared.record, last)
                    ):
                        record_late(db, event, session, prepared)

    def _correct_origin(self, session: Followed, heard: Heard) -> None:
        """The transcript marks prompts that no person typed, where the hook's payload does not."""
        event = heard.event
        origin = event.entry.origin if event.entry else "agent"
        uid = session.admitted.get(event.turn or "")
        if uid and origin != "user" and heard.moment.payload.get("source"):
            with self._store.writing() as db:
                records.take_from_user(db, uid, origin)


def _corrects(heard: Heard) -> bool:
    is_opening = heard.event.action in ("prompt", "notice") and not heard.moment.is_queued
    return is_opening or heard.event.action == "rewind"


def _with_subagents(session: Followed) -> list[Transcript]:
    files = {file.path: file for file in session.transcripts}
    for file in session.transcripts:
        for path in map(str, HOSTS[session.agent].history.family(Path(file.path))):
            files.setdefault(path, Transcript(path, file.folder))
    return list(files.values())


def _tail_of(session: Followed, file: Transcript) -> Tail | None:
    """None if there is nothing to read."""
    if not os.path.exists(file.path) and (session.headless or not file.awaited):
        return None  # it begins after the first prompt, and a script may have asked for none
    if not Path(file.path).is_file():  # a pipe would block
        raise OSError(0, "there is no such file")
    if os.path.getsize(file.path) == (file.cursor or {}).get("size") and not file.awaited:
        return None
    return tailing.read_on(HOSTS[session.agent].history, Path(file.path), file.cursor or {})


def _events(session: Followed, moments: list[Moment]) -> list[Heard]:
    folder = session.transcripts[0].folder
    place, heard = locate(folder), []
    for moment in moments:
        then = replace(place, branch=moment.branch, commit=None, is_past=True)
        given = Circumstances(moment.id, moment.at, folder, headless=session.headless, place=then)
        with suppress(BadInput):
            # A fork's first rows may name its parent.
            event = HOSTS[session.agent].to_event(
                given, moment.payload | {"session_id": session.key}
            )
            heard.append(Heard.of(moment, event))
    return heard
