"""What happens between a hook's input and its output."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

from backtrail.base.errors import BadInput
from backtrail.base.json_values import Json
from backtrail.base.text import count
from backtrail.capture.filing import filed_in
from backtrail.capture.intake import Paused, Stored
from backtrail.capture.recording import ends_turn
from backtrail.edge.start_line import (
    first_time_notices,
    line_due,
    missed_notices,
    paused_notice,
    start_line,
)
from backtrail.events import spool
from backtrail.events.event import Envelope, open_envelope
from backtrail.hosts.host import Uneventful
from backtrail.hosts.registry import HOSTS, read_hook
from backtrail.memory.parts import Parts
from backtrail.model import estimate_tokens
from backtrail.recall.arrival import Arrival
from backtrail.recall.briefing import briefing
from backtrail.recall.handover import handover
from backtrail.recall.page import MOST_UTF16_UNITS
from backtrail.recall.recipient import tell
from backtrail.recall.standing_work import interrupted_sessions
from backtrail.store import injections, lessons, sessions, turns
from backtrail.store.injections import Reason

# These conversations still hold what they were told when they began.
_CARRIED_OVER = ("resume", "fork")


@dataclass(frozen=True)
class Answer:
    outcome: Stored | Paused | None = None
    context: str = ""  # for the model
    line: str = ""  # for the user
    hold: str = ""  # why the call is denied, or the turn goes on


class Hooks:
    def __init__(self, parts: Parts, state: Callable[[], list[str]]) -> None:
        """`state` gives what the start line says of the worker."""
        self._parts, self._state = parts, state
        # By session: a call whose hook could carry no hint. The next call's hook gives it.
        self._unhinted: dict[int, Stored] = {}

    def answer_bytes(self, body: bytes) -> bytes:
        """Take what a hook has posted, and return what it is to print."""
        try:
            envelope, payload = open_envelope(body)
            answer = self.answer(envelope, payload)
        except Uneventful:
            return b""
        except BadInput as error:
            spool.note_missed(self._parts.home, str(error))
            return b""
        if not answer.outcome:
            return b""
        event = answer.outcome.event
        host = HOSTS[event.agent]
        if answer.hold:
            hold = host.denial if event.pending else host.continuation
            return json.dumps(hold(answer.hold)).encode()
        line = line_due(self._parts.home, event, answer.line)
        return host.answer(payload.get("hook_event_name", ""), answer.context, line)

    def answer(self, envelope: Envelope, payload: Json) -> Answer:
        parts = self._parts
        event = read_hook(parts.home, envelope, payload)
        # This comes first, since a turn that ends is distilled as soon as its reply is stored.
        held, reason = parts.holder.hold(event) or (None, "")
        if event.pending:
            return Answer(held, hold=reason)
        event.goes_on |= bool(held)
        outcome = parts.intake.receive(event)
        self._wake_others(outcome)
        if held:
            return Answer(outcome, hold=reason)
        if isinstance(outcome, Paused) and outcome.event.action == "start":
            return Answer(outcome, line=start_line([paused_notice(parts.home, outcome.pause)]))
        if not isinstance(outcome, Stored):
            return Answer(outcome)
        if outcome.event.action == "start":
            return self._welcome(envelope, outcome)
        if payload.get("hook_event_name") in HOSTS[outcome.event.agent].events_without_context:
            if event.action == "tool":
                self._unhinted[outcome.session_id] = outcome
            return Answer(outcome)  # or the ledger would say that the hint was told
        opening = self._recall(outcome)[1] if self._is_briefed_now(outcome) else ""
        return Answer(outcome, "\n".join(filter(None, [opening, *self._hints(outcome)])))

    def _hints(self, stored: Stored) -> list[str]:
        is_a_call = stored.event.action == "tool"
        earlier = self._unhinted.pop(stored.session_id, None) if is_a_call else None
        due = map(_with_whole_diffs, filter(None, [earlier, stored]))
        return [hint for one in due for hint in self._parts.hinter.hints(one).values()]

    def _is_briefed_now(self, stored: Stored) -> bool:
        """Return whether this is the first prompt in a client that drops a start hook's text."""
        if stored.event.action != "prompt" or not HOSTS[stored.event.agent].briefs_with_prompt:
            return False
        with self._parts.store.reading() as db:
            latest = turns.latest(db, stored.session_id)
            is_first = not (latest and turns.previous(db, latest))
            return is_first and not injections.was_briefed(db, stored.session_id)

    def _wake_others(self, outcome: Stored | Paused | None) -> None:
        if isinstance(outcome, Stored) and outcome.event.action in ("start", "prompt"):
            self._parts.vectors.need()
        else:
            self._parts.vectors.keep_awake()
        if outcome and ends_turn(outcome.event):
            self._parts.distiller.wake()

    def _welcome(self, envelope: Envelope, stored: Stored) -> Answer:
        parts, event = self._parts, stored.event
        recalled, context = self._recall(stored)
        notices = [
            recalled,
            *self._state(),
            *missed_notices(parts.home, event),
            *first_time_notices(parts.home, event, envelope.env, vars(parts.settings.current)),
        ]
        return Answer(stored, context, start_line(notices))

    def _arrival(self, stored: Stored) -> Arrival:
        """A folder that holds repositories is briefed on the one that it last worked in."""
        arrival, place = Arrival.of(stored), stored.event.place
        if place.in_git or stored.event.cause == "compact":
            return arrival
        with self._parts.store.reading() as db:
            last = sessions.last_reached_from(db, place.worktree)
            if not last or last.project.id in self._parts.profile.switched_off(db):
                return arrival
        there = filed_in(last, stored.event)
        return replace(arrival, project=there.project, place=there.event.place)

    def _recall(self, stored: Stored) -> tuple[str, str]:
        """Return the start line for the user, and the briefing for the agent."""
        store, event = self._parts.store, stored.event
        budget = self._parts.settings.current.context_tokens
        budget = min(budget, HOSTS[event.agent].most_context_tokens)
        if event.cause in _CARRIED_OVER or not budget:
            return f"recording {stored.project.name}", ""
        profile, arrival = self._parts.profile, self._arrival(stored)
        name = arrival.project.name
        reason: Reason = "start"
        with store.reading() as db:
            if event.cause == "compact" and self._parts.settings.current.channel == "beta":
                page = handover(db, profile, arrival, [stored.session_id], MOST_UTF16_UNITS // 4)
                reason = "handover"
            elif not event.headless and (broken_off := interrupted_sessions(db, arrival)):
                page = handover(db, profile, arrival, broken_off, budget)
            else:
                page = briefing(db, profile, arrival, budget)
            learned = lessons.count_new(db, stored.project.id, stored.session_id)
        if not page:
            return f"recording {name}, with nothing to recall yet", ""
        is_put_off = event.action == "start" and HOSTS[event.agent].briefs_with_prompt
        context = "" if is_put_off else tell(store, stored, reason, page)
        tokens = estimate_tokens(page.text)
        recalled = f"recalled {count(len(page.ids), 'record')} of {name} (~{tokens:,} tokens)"
        if learned and event.cause != "compact":
            command = self._parts.home.command("lessons")
            recalled += f"; {command} shows {count(learned, 'new lesson')}"
        return recalled, context


def _with_whole_diffs(stored: Stored) -> Stored:
    """A record keeps only part of a long edit, and a trigger may be looking for the rest."""
    record, diffs = stored.record, stored.event.whole_diffs
    if not (record and record.call and diffs):
        return stored
    return replace(stored, record=replace(record, call=replace(record.call, diffs=diffs)))
