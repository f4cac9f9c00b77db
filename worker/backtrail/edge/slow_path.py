"""What a hook does when the worker did not answer: keep the event safe, and start the worker."""

from __future__ import annotations

import os
import time

from backtrail.base.errors import BadInput
from backtrail.base.files import read_object
from backtrail.base.home import Home
from backtrail.base.system.disk import is_out_of_room
from backtrail.edge.start_line import (
    first_time_notices,
    line_due,
    missed_notices,
    paused_notice,
    start_line,
)
from backtrail.events import spool
from backtrail.events.event import Envelope, Event, open_envelope
from backtrail.events.gate import Gate
from backtrail.events.pauses import Pauses, Undecided
from backtrail.events.switches import read_switches, was_uninstalled
from backtrail.events.withheld import Withheld
from backtrail.hosts import registry
from backtrail.hosts.host import Uneventful
from backtrail.launch import environment, starter

# This much time is kept for saying that no worker came.
LAST_WORDS_SECONDS = 0.2


def handle(body: bytes, deadline: float) -> bytes:
    """Spool the event, and return the hook's output."""
    os.umask(0o077)
    home, agent = Home(), registry.DEFAULT.name
    try:
        home.create()
        envelope, fields = open_envelope(body)
        event = registry.read_hook(home, envelope, fields)
        agent, is_start = event.agent, event.action == "start"
        if was_uninstalled(home, event):
            return b""
        pauses = Pauses(home, in_hook=True)
        gate = Gate(Withheld(home), home, lambda: read_switches(home), pauses.holding)
        refusal = gate.admit(event)
        if refusal and refusal.pause and is_start:
            return _answer(home, event, start_line([paused_notice(home, refusal.pause)]))
        if refusal:
            return _answer(home, event)
        spool.add(home, event)
        starter.start_in_background(home)
        if not is_start:
            return _answer(home, event)
        answer = _ask_starting_worker(home, body, deadline - LAST_WORDS_SECONDS)
        return _without_worker(home, envelope, event) if answer is None else answer
    except Uneventful:
        return b""
    except BadInput as error:
        spool.note_missed(home, str(error))
        if isinstance(error, Undecided):
            starter.start_in_background(home)  # The worker knows which project the folder is.
        return b""
    except Exception as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        reason = spool.DISK_FULL if is_out_of_room(error) else f"the spool refused it: {cause}"
        spool.note_missed(home, reason)
        line = start_line([f"this event was not saved in {home.path} ({reason})"])
        return registry.HOSTS[agent].answer("SessionStart", message=line)


def replace_worker() -> None:
    starter.start_in_background(Home())


def _ask_starting_worker(home: Home, body: bytes, deadline: float) -> bytes | None:
    while environment.is_built() and time.monotonic() < deadline:
        if worker := home.worker():
            return worker.post("/hook", body, deadline)
        if starter.failed_lately(home):
            break
        time.sleep(0.02)
    return None


def _without_worker(home: Home, envelope: Envelope, event: Event) -> bytes:
    if failure := starter.last_failure(home):
        state = f"the worker cannot start: {failure} Then run {home.command('start')}"
    elif not environment.is_built():
        progress = environment.progress()
        state = "setting itself up in the background" + (f" ({progress})" if progress else "")
    else:
        state = f"the worker did not answer in time; see {home.command('status')}"
    try:
        settings = read_object(home.settings)
    except (OSError, ValueError):
        settings = {"provider": "none"}  # The worker will decide the same.
    notices = [
        state,
        "this session is being recorded, but nothing was recalled",
        *missed_notices(home, event),
        *first_time_notices(home, event, envelope.env, settings),
    ]
    return _answer(home, event, start_line(notices))


def _answer(home: Home, event: Event, line: str = "") -> bytes:
    return registry.HOSTS[event.agent].answer("SessionStart", message=line_due(home, event, line))
