"""Reads on in a live session's transcript, and stores what its hooks did not tell."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path

from backtrail.base.errors import BacktrailError, BadInput
from backtrail.base.home import Home
from backtrail.base.json_values import Json
from backtrail.base.place import locate
from backtrail.base.text import count
from backtrail.base.uids import stable_uid
from backtrail.capture.intake import Intake
from backtrail.capture.recording import record_late
from backtrail.capture.transcript_turns import TranscriptEvent, TurnFilter, by_turn
from backtrail.events.event import Event
from backtrail.events.gate import Gate
from backtrail.events.withheld import Withheld
from backtrail.hosts.history import LONGEST_LINE, History, rows_in
from backtrail.hosts.moments import Moment, Reply
from backtrail.hosts.registry import HOSTS
from backtrail.settings import SettingsFile
from backtrail.store import erasing, injections, record_lists, records, transcripts
from backtrail.store.database import Store
from backtrail.store.file.driver import StoreError
from backtrail.store.transcripts import Followed, Transcript

log = logging.getLogger(__name__)

# A client may write a turn's last rows after its Stop hook, so they are waited for.
LAG_SECONDS = 3
# Raise this when a reader's bookmark changes. Each transcript is then read from its start again.
CURSOR_VERSION = 2


@dataclass(frozen=True)
class Tail:
    """The end of a transcript. A reader needs a whole turn, so the last one is read again."""

    file: Transcript
    moments: list[Moment] = field(default_factory=list)
    fresh: list[Moment] = field(default_factory=list)  # those that the last reading did not give
    cursor: Json | None = None  # It is None if nothing was read.
    error: str | None = None


class TranscriptFollower:
    def __init__(
        self,
        home: Home,
        store: Store,
        settings: SettingsFile,
        intake: Intake,
        scrub: Callable[[], None],
    ) -> None:
        self._home, self._store, self._intake, self._scrub = home, store, intake, scrub
        # It has a gate of its own, since a transcript's times are not those of its hooks.
        self._withheld, markers = Withheld(home), Home(home.state / "transcripts")
        self._gate = Gate(self._withheld, markers, lambda: settings.load().switches)
        self._lock = threading.Lock()

    def catch_up(self, ripe_turns: Iterable[int], waits: bool = True) -> None:
        """Read on in each session in which a turn has ended, or is about to be distilled."""
        with self._lock:
            with self._store.reading() as db:
                sessions = transcripts.to_read(db, ripe_turns)
            for session in sessions:
                self._follow(session, waits)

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

    def _follow(self, session: Followed, waits: bool) -> None:
        tails = [read_on(session, file) for file in _files_of(session)]
        try:
            if waits and any(self._lags(session, tail) for tail in tails):
                return
            self._store_news(session, tails)
        except StoreError:
            raise
        except Exception as error:  # A fault of ours must not hold up the distiller.
            tails = [Tail(tail.file, error=_logged(session, error)) for tail in tails]
        with self._store.writing() as db:
            for tail in tails:
                transcripts.mark_read(db, session, tail.file, tail.cursor, tail.error)

    def _lags(self, session: Followed, tail: Tail) -> bool:
        """Whether the reply that ended the turn is still to be written."""
        awaited, waited = tail.file.awaited, self._store.clock.now() - (tail.file.due_at or 0)
        if not (awaited and 0 <= waited < LAG_SECONDS):
            return False
        if not HOSTS[session.agent].tells_replies:  # The file itself may be yet to come.
            return not any(one.event.turn == awaited for one in _replies(session, tail.fresh))
        if not tail.cursor:
            return False
        return not any(awaited in one.uids for one in _replies(session, tail.moments))

    def _store_news(self, session: Followed, tails: list[Tail]) -> None:
        if not (fresh_moments := {id(moment) for tail in tails for moment in tail.fresh}):
            return
        moments = sorted((one for tail in tails for one in tail.moments), key=lambda one: one.at)
        events = zip(_events(session, moments), moments, strict=True)
        turn_filter, had_echoes = TurnFilter(self._withheld), False
        for turn in by_turn(events, lambda pair: pair[0]):
            # The gate sees every event, even of a turn that is not kept, to learn what is private.
            refusals = [self._gate.admit(found.event) for found, _ in turn]
            with self._store.reading() as db:
                verdict = turn_filter.judge(db, [found for found, _ in turn])
            for (found, moment), refusal in zip(turn, refusals, strict=True):
                if id(moment) not in fresh_moments:
                    continue
                if found.event.private:
                    had_echoes |= self._mask_echoes(session, found.event.at)
                if not refusal:
                    self._take(session, found, verdict == "whole")
        if had_echoes:
            with suppress(BacktrailError):  # The scrubber reports that as its own problem.
                self._scrub()

    def _mask_echoes(self, session: Followed, since: float) -> bool:
        """Mask private words in the records since then, and return whether there were any.

        No hook tells of private text in a refusal, so the hooks after it may have stored its words.
        """
        if not (state := self._withheld.of(session.key)):
            return False
        has_changed = False
        with self._store.writing() as db:
            for record in record_lists.written_since(db, session.key, since):
                if (masked := record.map_text(state.masks.apply)) != record:
                    records.rewrite(db, record.id, masked)
                    injections.drop_texts(db)
                    erasing.set_unscrubbed(db, True)
                    has_changed = True
        return has_changed

    def _take(self, session: Followed, found: TranscriptEvent, is_whole: bool) -> None:
        event = found.event
        if event.action in ("prompt", "notice") and not found.is_queued:
            self._correct_origin(session, found)  # Its hook has stored it already.
        elif event.action == "rewind":  # It holds nobody's words.
            self._add(event)
        elif event.action == "compacted" or not is_whole:  # A summary may span left-out turns.
            return
        elif self._is_new(session, found) and self._intake.admits_late(event):
            self._add(event)

    def _is_new(self, session: Followed, found: TranscriptEvent) -> bool:
        """Whether the event is new, and belongs to a turn whose start was recorded."""
        if not found.event.entry or found.event.turn not in session.admitted:
            return False
        with self._store.reading() as db:
            return not any(records.is_known(db, uid) for uid in found.uids)

    def _add(self, event: Event) -> None:
        with self._store.writing() as db:
            record_late(db, event)

    def _correct_origin(self, session: Followed, found: TranscriptEvent) -> None:
        """Mark a prompt as a program's, if the transcript shows what its hook could not tell."""
        entry, uid = found.event.entry, session.admitted.get(found.event.turn or "")
        if uid and found.names_sender:
            with self._store.writing() as db:
                records.take_from_user(db, uid, entry.origin if entry else "agent")


def _events(session: Followed, moments: Iterable[Moment]) -> Iterator[TranscriptEvent]:
    host, folder = HOSTS[session.agent], session.transcripts[0].folder
    place = locate(folder)
    for moment in moments:
        # A fork's rows may name its parent's session.
        own = replace(moment, session=session.key, folder=folder, headless=session.headless)
        yield TranscriptEvent.of(host, own, place)


def _replies(session: Followed, moments: list[Moment]) -> Iterator[TranscriptEvent]:
    own = (one for one in moments if isinstance(one.what, Reply) and not one.subagent)
    return _events(session, own)


def _files_of(session: Followed) -> list[Transcript]:
    """Return its transcripts with those of its subagents, which no hook may have named."""
    files = {file.path: file for file in session.transcripts}
    for file in session.transcripts:
        for path in map(str, HOSTS[session.agent].history.family(Path(file.path))):
            files.setdefault(path, Transcript(path, file.folder))
    return list(files.values())


def read_on(session: Followed, file: Transcript) -> Tail:
    """Read what was added to the file since its cursor."""
    path = Path(file.path)
    try:
        if not path.is_file():  # A pipe would block.
            # The file begins after the first prompt, and a script may have asked for none.
            is_missed = file.awaited and not session.headless
            return Tail(file, error="there is no such file" if is_missed else None)
        size = path.stat().st_size
        if size == file.cursor.get("size") and not file.awaited:
            return Tail(file)
        return _read(HOSTS[session.agent].history, file, size)
    except OSError as error:
        return Tail(file, error=error.strerror)
    except Exception as error:
        return Tail(file, error=_logged(session, error))


def _logged(session: Followed, error: Exception) -> str:
    log.error("Could not read a transcript of session %s", session.id, exc_info=error)
    return f"{type(error).__name__} in Backtrail"


def _read(history: History, file: Transcript, size: int) -> Tail:
    path, cursor = Path(file.path), file.cursor
    was_rewritten = size < cursor.get("size", 0)
    if was_rewritten or cursor.get("version") != CURSOR_VERSION:
        cursor = {}
    start = cursor.get("start", 0)
    bookmark = cursor.get("bookmark") or history.first_bookmark(path)
    reader, found, last_turn = history.reader(deepcopy(bookmark)), list[Moment](), 0
    for position, row in _rows(path, start, size):
        if (later := reader.bookmark(row)) is not None:
            start, bookmark, last_turn = position, later, len(found)
        found += reader.read(row)
    seen_before = set(cursor.get("seen", ()))
    fresh = [moment for moment in found if _mark(moment) not in seen_before]
    cursor = {"version": CURSOR_VERSION, "start": start, "size": size, "bookmark": bookmark}
    cursor["seen"] = list(map(_mark, found[last_turn:]))
    return Tail(file, [*found, *reader.finish()], fresh, cursor)


def _rows(path: Path, start: int, end: int) -> Iterator[tuple[int, Json]]:
    """Yield each row after the position of its line. A damaged or unfinished one is skipped."""
    with path.open("rb") as file:
        file.seek(start)
        while (position := file.tell()) < end and (line := file.readline(LONGEST_LINE)):
            if len(line) == LONGEST_LINE:
                while line and not line.endswith(b"\n"):
                    line = file.readline(1 << 20)
                continue
            with suppress(BadInput):
                for row in rows_in(line.decode(errors="replace")):
                    yield position, row


def _mark(moment: Moment) -> str:
    return stable_uid(moment.id, type(moment.what).__name__, moment.call_id)[:10]
