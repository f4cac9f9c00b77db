"""What a hook does when the worker did not answer: keep the event safe, and start the worker."""

from __future__ import annotations

import os
import time

from backtrail.edge import hook, spool
from backtrail.edge.adapters.hooks import to_event
from backtrail.edge.adapters.omissions import filled_in
from backtrail.edge.disk import is_out_of_room
from backtrail.edge.errors import BadInput
from backtrail.edge.event import Envelope, Event, open_envelope
from backtrail.edge.home import Home, read_object
from backtrail.edge.pauses import Pauses, Undecided
from backtrail.edge.privacy import turns
from backtrail.edge.setup import environment, starter
from backtrail.edge.start_line import (
    first_time_notices,
    missed_notices,
    paused_notice,
    start_answer,
)
from backtrail.edge.switches import read_switches, was_uninstalled


def handle(raw_envelope: bytes, payload: bytes, deadline: float) -> bytes:
    """The hook's output."""
    os.umask(0o077)
    home = Home()
    try:
        home.create()
        envelope, fields = open_envelope(raw_envelope + payload)
        event = to_event(envelope, filled_in(home, envelope, fields))
        switches = read_switches(home)
        if switches.excludes(event) or was_uninstalled(home, event):
            return b""
        turns.admit(home, event)
        try:
            pause = Pauses(home, in_hook=True).holding(event)
        except Undecided:
            starter.start_in_background(home)  # it knows more
            raise
        if pause:
            return start_answer([paused_notice(home, pause)]) if event.action == "start" else b""
        if not switches.skips(event):
            spool.add(home, event)
        starter.start_in_background(home)
        if event.action != "start":
            return b""
        answer = _ask_starting_worker(home, raw_envelope, payload, deadline)
        return _without_worker(home, envelope, event) if answer is None else answer
    except BadInput as error:
        spool.note_missed(home, str(error))
        return b""
    except Exception as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        reason = spool.DISK_FULL if is_out_of_room(error) else f"the spool refused it: {cause}"
        spool.note_missed(home, reason)
        return start_answer([f"this event was not saved in {home.path} ({reason})"])


def replace_worker() -> None:
    starter.start_in_background(Home())


def _ask_starting_worker(
    home: Home, envelope: bytes, payload: bytes, deadline: float
) -> bytes | None:
    while environment.is_built() and time.monotonic() < deadline:
        if worker := home.worker():
            return hook.post(worker, envelope, payload, deadline)
        if starter.failed_lately(home):
            break
        time.sleep(0.02)
    return None


def _without_worker(home: Home, envelope: Envelope, event: Event) -> bytes:
    if failure := starter.last_failure(home):
        state = f"the worker cannot start: {failure} Then run {home.command('start')}"
    elif not environment.is_built():
        state = "setting itself up in the background"
    else:
        state = f"the worker did not answer in time; see {home.command('status')}"
    try:
        settings = read_object(home.settings)
    except (OSError, ValueError):
        settings = {"provider": "none"}  # as the worker will decide
    return start_answer(
        [
            state,
            "this session is being recorded, but nothing was recalled",
            *missed_notices(home, event),
            *first_time_notices(home, event, envelope.env, settings),
        ]
    )
