"""Remembers what was kept out of memory, so that no restart, summary or copy brings it back.

The worker, a hook without a worker and an import all read the same files, which hold no text. Each
session has its masks, and a flag that says that part of it is missing. One list holds a mark for
each turn that was kept out, by which it is recognised in a transcript and in any copy of one.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from backtrail.base.files import read_state, write_file, write_object
from backtrail.base.home import Home
from backtrail.base.system.locks import locked
from backtrail.base.typed import PLAN_OPENING
from backtrail.base.uids import stable_uid
from backtrail.events.event import Event
from backtrail.events.masks import Masks
from backtrail.privacy.values import REDACTED

HOUR, DAY = 3600, 86_400
# A hook's time and that of its row in the transcript differ by less than this.
SAME_MOMENT = 30


@dataclass
class SessionState:
    masks: Masks
    project: str = ""  # This is a hash of the project's folder.
    seen_at: float = 0  # It is right to within an hour.
    is_incomplete: bool = False  # The client's summaries of it may tell what we left out.
    was_always_disabled: bool = False


class Withheld:
    def __init__(self, home: Home, dry_run: bool = False) -> None:
        """In a dry run, what is learned stays in this process."""
        self._folder, self._dry_run = home.state / "withheld", dry_run
        self._lock, self._marks_file = home.state / "withheld.lock", home.state / "paused-turns"
        self._salt_file, self._salt = home.state / "salt", ""
        self._states: dict[Path, tuple[object, SessionState]] = {}
        self._marks: set[str] = set()
        self._marks_read = 0

    def of(self, session: str) -> SessionState | None:
        """Return what was withheld from the session, or None if nothing was."""
        return self._load(self._folder / stable_uid(session))

    def learn(self, event: Event) -> None:
        """Add the event's private words and secrets to the masks of its session."""
        for parent in self._possible_parents(event):
            self.inherit(event, parent)
        known = self.of(event.session)
        is_outdated = known and (known.was_always_disabled or event.at > known.seen_at + HOUR)
        if not (event.private or event.secrets or event.is_disabled or is_outdated):
            return
        with self._changing(event.session, event.place.root, event.at) as state:
            state.masks.add_words(event.private_words)
            for secret in event.secrets:
                state.masks.add_literal(secret, REDACTED)
            state.is_incomplete |= event.private
            if event.is_disabled and not known:
                state.was_always_disabled = True
            elif not event.is_disabled and not event.place.is_past:
                state.was_always_disabled = False

    def inherit(self, event: Event, parent: SessionState) -> None:
        """Let the event's session, which is a fork, withhold all that its parent does."""
        with self._changing(event.session, event.place.root, event.at) as state:
            state.masks.update(parent.masks)
            state.is_incomplete |= parent.is_incomplete

    def note_gap(self, session: str, root: str, at: float, text: str | None = None) -> None:
        """Note that part of the session is missing. `text` is masked there from now on."""
        with self._changing(session, root, at) as state:
            state.is_incomplete = True
            if text:
                state.masks.add_literal(text, REDACTED)

    def masks_in(self, root: str | None, since: float) -> Masks:
        """Return the masks of a project's recent sessions, or those of all projects' sessions."""
        masks = Masks(self._read_salt())
        for state in self._seen_in(root, since):
            masks.update(state.masks)
        return masks

    def add_marks(self, marks: Iterable[str]) -> None:
        if not (new := [mark for mark in marks if not self.has_any([mark])]):
            return
        self._marks.update(new)
        if not self._dry_run:
            descriptor = os.open(self._marks_file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            with open(descriptor, "wb") as file:
                file.write("\n".join(["", *new]).encode())

    def has_any(self, marks: Iterable[str]) -> bool:
        with suppress(FileNotFoundError):
            if self._marks_file.stat().st_size != self._marks_read:
                data = self._marks_file.read_bytes()
                self._marks.update(data.decode(errors="replace").split())
                self._marks_read = len(data)
        return not self._marks.isdisjoint(marks)

    def _possible_parents(self, event: Event) -> list[SessionState]:
        """No hook says which session was forked, or which one wrote the plan that begins this."""
        if event.cause == "fork":
            return self._seen_in(event.place.root, event.at - 30 * DAY)
        if event.action == "prompt" and event.entry and event.entry.text.startswith(PLAN_OPENING):
            return self._seen_in(event.place.root, event.at - HOUR)
        return []

    def _seen_in(self, root: str | None, since: float) -> list[SessionState]:
        states = filter(None, map(self._load, {*self._folder.glob("[!.]*"), *self._states}))
        recent = [state for state in states if state.seen_at + HOUR >= since]
        return [state for state in recent if root is None or state.project == stable_uid(root)]

    @contextmanager
    def _changing(self, session: str, root: str, at: float) -> Iterator[SessionState]:
        path = self._folder / stable_uid(session)
        salt = self._read_salt()
        with nullcontext() if self._dry_run else locked(self._lock):
            state = self._load(path) or SessionState(Masks(salt), stable_uid(root))
            before = len(state.masks), dict(vars(state))
            yield state
            if at > state.seen_at + HOUR:
                state.seen_at = at
            self._states[path] = _stamp(path), state  # It outlasts a disk that is full.
            if not self._dry_run and before != (len(state.masks), vars(state)):
                masks = state.masks
                saved = {"words": sorted(masks.words), "shapes": sorted(masks.shapes)}
                write_object(path, vars(state) | {"masks": saved | {"literals": masks.literals}})
                self._states[path] = _stamp(path), state

    def _load(self, path: Path) -> SessionState | None:
        stamp, cached = _stamp(path), self._states.get(path)
        if cached and (cached[0] == stamp or self._dry_run):
            return cached[1]
        if not stamp or not (data := read_state(path)):
            return None
        saved = data.pop("masks")
        masks = Masks(self._read_salt(), {*saved["words"]}, saved["literals"], {*saved["shapes"]})
        self._states[path] = stamp, SessionState(masks, **data)
        return self._states[path][1]

    def _read_salt(self) -> str:
        if not self._salt:
            with locked(self._lock):
                if not self._salt_file.exists():
                    write_file(self._salt_file, os.urandom(16).hex())
                self._salt = self._salt_file.read_text(encoding="utf-8")
        return self._salt


def turn_mark(event: Event) -> str:
    return stable_uid(event.session, event.turn)


def prompt_marks(text: str, at: float, turn: str | None, nearby: bool = False) -> list[str]:
    """Return what identifies a prompt in any session: its text, with its time or its turn's id.

    A fork's copy has another session's id, and either another time or another turn's id. To look
    a prompt up, ask for the marks of the times `nearby` too.
    """
    start, period = text[:200].split(), int(at // SAME_MOMENT)
    periods = [period - 1, period, period + 1] if nearby else [period]
    return [stable_uid(start, detail) for detail in (*periods, turn) if detail]


def file_mark(path: str) -> str:
    """Return what identifies a file until it is changed again."""
    return stable_uid(os.path.realpath(path), _stamp(Path(path)))


def _stamp(path: Path) -> object:
    try:
        facts = path.stat()
    except (OSError, ValueError):
        return None
    return facts.st_ino, facts.st_mtime_ns, facts.st_size
