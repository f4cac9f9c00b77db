"""The hook's fast path: stdin's bytes go to the worker, and its answer goes to stdout.

This runs after every tool call, where importing `os`, `json` or `re` would cost more than the
whole request. Whatever goes wrong, it ends in time, with status 0.
"""

import time

from backtrail.base.rendezvous import (
    MOST_BYTES,
    Address,
    data_folder,
    find_worker,
    is_newer,
    version_at,
)
from backtrail.base.system import raw, read_some, variable

# Seconds from the last byte of input. The promises are 1 s, and 5 s for SessionStart; the rest is
# left for starting the interpreter on a busy machine.
DEADLINES = (0.5, 0.8)  # for the worker's answer; for the slow path
SESSION_START_DEADLINES = (3.5, 4.5)

# Seconds of silence on stdin after which a child reads on, so that the hook can end.
STDIN_SILENCE = 0.3
# Past one pipeful the client writes as it finds time, and drops the rest once the hook has ended.
# While it finds none, waiting costs it nothing.
PIPEFUL, LONG_INPUT_SILENCE = 8192, 3.5


# What the worker needs to know of the client's environment.
FORWARDED = (
    b"CLAUDE_PROJECT_DIR CLAUDE_PID CLAUDE_CODE_ENTRYPOINT CLAUDE_CONFIG_DIR PWD"
    b" COPILOT_HOME BACKTRAIL_AGENT BACKTRAIL_CLIENT_PID BACKTRAIL_DISABLE"
).split()


def run() -> None:
    try:
        envelope = _envelope()
        payload, is_whole, last_byte_at = _read_input()
        starting = len(payload) < 4096 and b'"sessionstart"' in payload.lower()
        patience, limit = SESSION_START_DEADLINES if starting else DEADLINES

        worker = listening_worker() if is_whole else None
        answer = worker and worker.post("/hook", envelope + payload, last_byte_at + patience)
        if answer is None:
            answer = _slow_path(envelope + payload, is_whole, last_byte_at + limit)
        elif worker and is_newer(version_at(), worker.version):
            from backtrail.edge.slow_path import replace_worker

            replace_worker()
        while answer:
            answer = answer[raw.write(1, answer) :]
    finally:
        raw._exit(0)


def listening_worker() -> "Address | None":
    """Under BACKTRAIL_DISABLE nothing goes to a worker. The slow path only marks the turn."""
    return None if variable(b"BACKTRAIL_DISABLE") else find_worker(data_folder())


def _envelope() -> bytes:
    """Return an `Envelope` as `name=value` fields, each ended by a NUL, then an empty field."""
    fields = [b"id=" + raw.urandom(12).hex().encode(), b"at=%.6f" % time.time()]
    fields += [name + b"=" + value for name in FORWARDED if (value := variable(name)) is not None]
    return b"\0".join(fields) + b"\0\0"


def _read_input() -> "tuple[bytes, bool, float]":
    """Return the input so far, whether that is all, and when the last of it came."""
    chunks, size, silence, last_byte_at = [], 0, STDIN_SILENCE, time.monotonic()
    while (chunk := read_some(0, silence)) and size <= MOST_BYTES:
        chunks.append(chunk)
        size, last_byte_at = size + len(chunk), time.monotonic()
        is_midway = size >= PIPEFUL and not chunk.rstrip().endswith(b"}")
        silence = LONG_INPUT_SILENCE if is_midway else STDIN_SILENCE
    return b"".join(chunks), chunk is not None, last_byte_at


def _slow_path(body: bytes, is_whole: bool, deadline: float) -> bytes:
    """Handle the event in a child that may outlast the deadline, so that it is never lost."""
    from backtrail.base.system.detached_child import answer_of

    module = "edge.slow_path" if is_whole else "edge.late_input"
    answer = answer_of(module, body, not is_whole, deadline)
    return answer if answer.endswith(b"}") else b""
