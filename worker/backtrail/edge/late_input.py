"""Reads the rest of an input that had not ended when its hook had to. The hook's child runs it."""

from __future__ import annotations

import time

from backtrail.base import rendezvous
from backtrail.base.errors import BadInput
from backtrail.base.home import Home
from backtrail.base.system import read_some
from backtrail.edge import hook, slow_path
from backtrail.events import spool
from backtrail.events.event import open_envelope

PATIENCE = 30


def handle(start: bytes, deadline: float) -> bytes:
    """Handle the event once it is whole, and return the hook's output, which may come too late."""
    if (body := _with_the_rest(start)) is None:
        spool.note_missed(Home().create(), "the client did not finish sending the hook's input")
        return b""
    worker = hook.listening_worker()
    answer_by = time.monotonic() + hook.DEADLINES[0]
    answer = worker.post("/hook", body, answer_by) if worker else None
    return slow_path.handle(body, deadline) if answer is None else answer


def _with_the_rest(start: bytes) -> bytes | None:
    """A client may also send all of it, and leave the pipe open."""
    body = bytearray(start)
    while len(body) <= rendezvous.MOST_BYTES:
        chunk = read_some(0, 0.05)
        if chunk is None and _is_complete(bytes(body)):
            break
        if chunk is None and (chunk := read_some(0, PATIENCE)) is None:
            return None
        if not chunk:
            break
        body += chunk
    return bytes(body)


def _is_complete(body: bytes) -> bool:
    try:
        open_envelope(body)
    except BadInput:
        return False
    return True
