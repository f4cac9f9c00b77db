"""Keeps what was forgotten from coming back through a transcript, in records that are new.

A tombstone stops only its own uid. The agent's narration, which may never have been stored, often
says the same in other words.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from backtrail.capture.recording import is_only_in_transcripts
from backtrail.events.event import Event
from backtrail.hosts.history import Moment
from backtrail.hosts.host import message_uid
from backtrail.privacy.values import REDACTED
from backtrail.store import records, tombstones, turns
from backtrail.store.connection import Database

T = TypeVar("T")


@dataclass(frozen=True)
class Heard:
    """A moment of a transcript, as an event."""

    moment: Moment
    event: Event
    uids: tuple[str, ...]  # its own, and any other that 0.1.0 gave it

    @staticmethod
    def of(moment: Moment, event: Event) -> "Heard":
        """Before the gate, which may change the text that a uid hashes."""
        uids = [entry.uid] if (entry := event.entry) else []
        if entry and moment.former_turn and "tool_use_id" not in moment.payload:
            uids.append(message_uid(event, entry, moment.former_turn))
        return Heard(moment, event, tuple(uids))

    @property
    def is_only_in_transcripts(self) -> bool:
        entry = self.event.entry
        if not entry or entry.role == "rewind":  # which holds nobody's words
            return False
        return self.moment.is_queued or is_only_in_transcripts(entry)


def by_turn(items: Iterable[T], heard_in: Callable[[T], Heard]) -> Iterator[list[T]]:
    turn: list[T] = []
    for one in items:
        heard = heard_in(one)
        if heard.event.action == "prompt" and not heard.moment.is_queued and turn:
            yield turn
            turn = []
        turn.append(one)
    if turn:
        yield turn


class Forgotten:
    """Of one session, whose turns it is shown in order."""

    def __init__(self) -> None:
        self._until = float("-inf")

    def covers(self, db: Database, turn: list[Heard]) -> bool:
        """Part of the turn was forgotten, or of an earlier one that it may have repeated."""
        times = tombstones.times_of(db, [uid for one in turn for uid in one.uids])
        self._until = max([self._until, *times])
        if times or turn[0].event.at <= self._until:
            return True
        return any(had_another_uid(db, one) for one in turn)


def had_another_uid(db: Database, heard: Heard) -> bool:
    """A message's uid hashes its text, in which 0.1.0 found fewer secrets. It may be forgotten."""
    entry = heard.event.entry
    if not entry or entry.kind == "tool" or entry.role or REDACTED not in entry.text:
        return False
    return not records.is_known(db, entry.uid) and turns.was_stored_by_0_1(db, heard.event)
