"""Runs a trigger over stored sessions, to show what it would have done."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

from backtrail import activity, triggers
from backtrail.base.text import count
from backtrail.model import Record, Trigger
from backtrail.store import lessons, sessions
from backtrail.store.connection import Database

MOST_SESSIONS = 150
NEARLY_ALWAYS = 0.8


@dataclass(frozen=True)
class Firing:
    record: Record  # This is the prompt or call, or else the last call of the turn.
    seen: str


@dataclass(frozen=True)
class Backtest:
    said_in: int  # The user said the lesson in this many sessions.
    came_before: int  # In this many of them, the trigger would have told it in time.
    turns: int
    turns_with_calls: int
    firings: list[Firing]  # There is one for each turn in which it would have fired.

    @property
    def fires_nearly_always(self) -> bool:
        return len(self.firings) >= max(NEARLY_ALWAYS * self.turns_with_calls, 5)

    def to_json(self) -> dict[str, Any]:
        firings = [
            {"id": one.record.id, "created_at": one.record.created_at.isoformat(), "seen": one.seen}
            for one in self.firings
        ]
        return vars(self) | {"firings": firings, "text": str(self)}

    def __str__(self) -> str:
        fired = f"fired in {len(self.firings):,} of {count(self.turns, 'turn')}"
        warning = " That is nearly every turn with work in it." if self.fires_nearly_always else ""
        if not self.said_in:
            return f"It would have {fired}.{warning}"
        before = f"{self.came_before or 'none'} of them"
        if self.came_before == self.said_in:
            before = {1: "that", 2: "both"}.get(self.said_in, f"all {self.said_in}")
        said = f"You said this in {count(self.said_in, 'session')}."
        return f"{said} It would have come before {before}, and {fired}.{warning}"


class History:
    """Holds past sessions, each of which is read once, however many triggers are tried."""

    def __init__(self, db: Database) -> None:
        self._db, self._sessions = db, dict[int, list[Record]]()

    def backtest(
        self, trigger: Trigger, project_id: int | None, evidence: list[Record]
    ) -> Backtest:
        latest = map(self._of, sessions.with_work(self._db, project_id, MOST_SESSIONS))
        firings, turns, turns_with_calls = list[Firing](), set(), set()
        for session in latest:
            firings += _firings(trigger, session)
            turns |= {record.turn_id for record in session}
            turns_with_calls |= {record.turn_id for record in session if record.call}
        firings.sort(key=lambda firing: firing.record.at)
        said_in = len({source.session_id for source in evidence})
        came_before = self.came_before(trigger, evidence)
        return Backtest(said_in, came_before, len(turns), len(turns_with_calls), firings)

    def came_before(self, trigger: Trigger, evidence: list[Record], or_after: bool = False) -> int:
        """Count the sessions in which it would have told the lesson before the user said it.

        With `or_after`, the rest of that turn counts too.
        """
        in_time = set()
        for source in evidence:
            session = self._of(source.session_id or 0)
            until_then = (
                record
                for record in session
                if record.at <= source.at or (or_after and record.turn_id == source.turn_id)
            )
            if any(triggers.reminds(trigger, record) for record in until_then):
                in_time.add(source.session_id)
        return len(in_time)

    def is_a_correction(self, message: Record) -> bool:
        """Return whether the agent had changed a file in that session before the message."""
        session = self._of(message.session_id or 0)
        return bool(activity.changed_paths([one for one in session if one.at < message.at]))

    def _of(self, session_id: int) -> list[Record]:
        if session_id not in self._sessions:
            self._sessions[session_id] = lessons.prompts_and_calls(self._db, session_id)
        return self._sessions[session_id]


def _firings(trigger: Trigger, session: list[Record]) -> Iterator[Firing]:
    """Yield the first of each turn. One that can be enforced fires where it would object."""
    start = 0
    for _, group in groupby(session, lambda record: record.turn_id):
        turn = list(group)
        if trigger.on == "done" and (seen := triggers.objection_to_state(trigger, turn)):
            yield Firing(turn[-1], seen)
        for position, record in enumerate(turn, start) if trigger.on != "done" else ():
            if trigger.on not in triggers.ENFORCEABLE:
                seen = record.title if triggers.reminds(trigger, record) else None
            else:
                earlier = islice(session, position)
                seen = (
                    triggers.objection_to_call(trigger, record.call, earlier)
                    if record.call
                    else None
                )
            if seen:
                yield Firing(record, seen)
                break
        start += len(turn)
