"""Decides what may be taken from each turn of a transcript, live or in an import.

A transcript holds all that happened, also while Backtrail was off, and a fork's begins with a copy
of another session. A tombstone stops only its own uid, and the agent's narration, which may never
have been stored, often says the same in other words.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from backtrail.base.place import Place
from backtrail.capture.recording import is_only_in_transcripts, prepared_record
from backtrail.events.event import Event
from backtrail.events.withheld import SAME_MOMENT, Withheld, prompt_marks, turn_mark
from backtrail.hosts.conversion import call_uid, message_uid, to_event
from backtrail.hosts.host import Host
from backtrail.hosts.moments import Moment, Prompt
from backtrail.privacy.values import REDACTED
from backtrail.store import record_lists, records, tombstones, turns
from backtrail.store.connection import Database

T = TypeVar("T")

Verdict = Literal[
    "whole",
    "kept out",  # It ran during a pause or under BACKTRAIL_DISABLE, or its original is forgotten.
    "copy",  # Another session has it.
    "forgotten",  # Part of it is, so it gains nothing that no hook told.
]


@dataclass(frozen=True)
class TranscriptEvent:
    """An event from a transcript, with what only a transcript tells of it."""

    event: Event
    uids: tuple[str, ...]  # its own, and any other that 0.1.0 gave it
    call_id: str
    prompt: str  # This is the text of a prompt that begins a turn, before it was masked.
    is_queued: bool  # It is a prompt that was sent while the agent worked.
    names_sender: bool  # It is a prompt, and the client says that no person sent it.

    @staticmethod
    def of(host: Host, moment: Moment, place: Place) -> "TranscriptEvent":
        """The uids are worked out before the gate, which may change the text that they hash."""
        then = replace(place, branch=moment.branch or None, commit=None, is_past=True)
        event = to_event(host, moment, then)
        uids = [entry.uid] if (entry := event.entry) else []
        if entry and moment.former_turn and not moment.call_id:
            uids.append(message_uid(event, entry, moment.former_turn))
        prompt = moment.what if isinstance(moment.what, Prompt) else Prompt("")
        event.begins_turn = event.action == "prompt" and not prompt.is_queued
        text = entry.text if entry and event.begins_turn else ""
        return TranscriptEvent(
            event, tuple(uids), moment.call_id, text, prompt.is_queued, bool(prompt.sender)
        )

    @property
    def is_only_in_transcripts(self) -> bool:
        entry = self.event.entry
        if not entry or entry.role == "rewind":  # A rewind holds nobody's words.
            return False
        return self.is_queued or is_only_in_transcripts(entry)


def by_turn(items: Iterable[T], event_in: Callable[[T], TranscriptEvent]) -> Iterator[list[T]]:
    turn: list[T] = []
    for one in items:
        if event_in(one).event.begins_turn and turn:
            yield turn
            turn = []
        turn.append(one)
    if turn:
        yield turn


class TurnFilter:
    """Judges the turns of one session, which it must be shown in order."""

    def __init__(self, withheld: Withheld) -> None:
        self._withheld, self._forgotten_until = withheld, float("-inf")

    def judge(self, db: Database, turn: list[TranscriptEvent]) -> Verdict:
        first, verdict = turn[0].event, self._verdict(db, turn)
        if verdict == "kept out":
            self.keep_out(turn[0])
        if verdict in ("kept out", "forgotten"):
            self._withheld.note_gap(first.session, first.place.root, first.at)
        return verdict

    def keep_out(self, found: TranscriptEvent) -> None:
        """Mark the turn's prompt, since a fork's copy of it bears other ids."""
        if found.prompt:
            self._withheld.add_marks(prompt_marks(found.prompt, found.event.at, found.event.turn))

    def may_summarise(self, event: Event) -> bool:
        """Return whether the client's summary of the session can be kept, after all that it saw."""
        state = self._withheld.of(event.session)
        return not (state and state.is_incomplete)

    def _verdict(self, db: Database, turn: list[TranscriptEvent]) -> Verdict:
        first, state = turn[0].event, self._withheld.of(turn[0].event.session)
        own = (one.event for one in turn if one.event.action != "rewind")  # It is the next turn's.
        marks = {turn_mark(event) for event in own if event.turn}
        if (state and state.was_always_disabled) or self._withheld.has_any(marks):
            return "kept out"
        is_its_own = any(records.is_known(db, uid) for uid in turn[0].uids)
        if turn[0].prompt and not is_its_own:
            texts = {turn[0].prompt, first.entry.text if first.entry else turn[0].prompt}
            if any(
                self._withheld.has_any(prompt_marks(t, first.at, first.turn, True)) for t in texts
            ):
                return "kept out"
            if self._is_a_copy(db, turn, texts):
                return "copy"
        return "forgotten" if self._is_partly_forgotten(db, turn) else "whole"

    def _is_a_copy(self, db: Database, turn: list[TranscriptEvent], texts: set[str]) -> bool:
        first = turn[0].event
        for session, key in turns.begun_elsewhere(db, first, texts, SAME_MOMENT):
            parent = self._withheld.of(session)
            # Two sessions may also get the same prompt at once, and then go their own ways.
            is_original = key == first.turn or _has_same_work(db, turn, session)
            if is_original or (parent and parent.is_incomplete):
                if parent:
                    self._withheld.inherit(first, parent)
                return True
        return False

    def _is_partly_forgotten(self, db: Database, turn: list[TranscriptEvent]) -> bool:
        """Whether part of the turn was forgotten, or it may repeat what an earlier one lost."""
        times = tombstones.times_of(db, [uid for one in turn for uid in one.uids])
        self._forgotten_until = max([self._forgotten_until, *times])
        if times or turn[0].event.at <= self._forgotten_until:
            return True
        return any(had_another_uid(db, one) for one in turn)


def _has_same_work(db: Database, turn: list[TranscriptEvent], session: str) -> bool:
    """Return whether that session has one of the turn's calls, or else the same reply."""
    if calls := [one for one in turn if one.event.action == "tool" and one.call_id]:
        uids = (call_uid(replace(c.event, session=session), "tool", c.call_id) for c in calls)
        return any(records.is_known(db, uid) for uid in uids)
    replies = (prepared_record(one.event) for one in turn if one.event.action == "reply")
    change = records.last_change(db)
    return all(record_lists.twin(db, session, one.record, change) for one in replies if one)


def had_another_uid(db: Database, found: TranscriptEvent) -> bool:
    """Whether 0.1.0, which found fewer secrets, stored this message under another hash."""
    entry = found.event.entry
    if not entry or entry.kind == "tool" or entry.role or REDACTED not in entry.text:
        return False
    return not records.is_known(db, entry.uid) and turns.was_stored_by_0_1(db, found.event)
