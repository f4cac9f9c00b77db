"""A hook's input that had not ended when the hook had to. This runs in the hook's child."""

from __future__ import annotations

import time

from backtrail.base import rendezvous
from backtrail.base.errors import BadInput
from backtrail.base.home import Home
from backtrail.base.rendezvous import data_folder, find_worker
from backtrail.edge import posting, slow_path
from backtrail.events import spool
from backtrail.events.event import open_envelope

PATIENCE = 30


def handle(envelope: bytes, start: bytes, deadline: float) -> bytes:
    """The hook's output, for which it may be too late."""
    if (payload := _with_the_rest(envelope, start)) is None:
        spool.note_missed(Home().create(), "the client did not finish sending the hook's input")
        return b""
    worker = find_worker(data_folder())
    answer_by = time.monotonic() + posting.DEADLINES[0]
    answer = posting.post(worker, envelope, payload, answer_by) if worker else None
    return slow_path.handle(envelope, payload, deadline) if answer is None else answer


def _with_the_rest(envelope: bytes, start: bytes) -> bytes | None:
    """A client may also send all of it, and leave the pipe open."""
    payload = bytearray(start)
    while len(payload) <= rendezvous.MOST_BYTES:
        chunk = posting.read_some(0, 0.05)
        if chunk is None and _is_complete(envelope + payload):
            break
        if chunk is None and (chunk := posting.read_some(0, PATIENCE)) is None:
            return None
        if not chunk:
            break
        payload += chunk
    return bytes(payload)


def _is_complete(body: bytes) -> bool:
    try:
        open_envelope(body)
    except BadInput:
        return False
    return True
