"""The hook's fast path: stdin's bytes go to the worker, and its answer goes to stdout.

This runs after every tool call, where importing `os`, `json` or `re` would cost more than the
whole request. Whatever goes wrong, it ends in time, with status 0.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import time

from backtrail.edge.rendezvous import Address, data_folder, find_worker, is_newer, version_at

# Seconds from the hook's start. The promises are 1 s, and 5 s for SessionStart; the rest is left
# for starting the interpreter on a busy machine.
STDIN_DEADLINE = 0.3
DEADLINES = (0.5, 0.8)  # for the worker's answer; for the slow path
SESSION_START_DEADLINES = (3.5, 4.5)

# Of a payload. Past it the rest is not read, and the event is reported as missed.
MOST_BYTES = 64 << 20

# What the worker needs to know of the client's environment.
FORWARDED = (
    b"CLAUDE_PROJECT_DIR CLAUDE_PID CLAUDE_CODE_ENTRYPOINT CLAUDE_CONFIG_DIR PWD"
    b" BACKTRAIL_AGENT BACKTRAIL_CLIENT_PID"
).split()


def run() -> None:
    try:
        began = time.monotonic()
        envelope = _envelope()
        payload = _read_until(0, began + STDIN_DEADLINE)
        starting = len(payload) < 4096 and b'"SessionStart"' in payload
        patience, limit = SESSION_START_DEADLINES if starting else DEADLINES

        worker = find_worker(data_folder())
        answer = worker and post(worker, envelope, payload, began + patience)
        if answer is None:
            answer = _slow_path(envelope, payload, began + limit)
        elif worker and is_newer(version_at(), worker.version):
            from backtrail.edge.slow_path import replace_worker

            replace_worker()
        while answer:
            answer = answer[posix.write(1, answer) :]
    finally:
        posix._exit(0)


def post(worker: Address, envelope: bytes, payload: bytes, deadline: float) -> "bytes | None":
    """The worker's answer, or None if it may not have stored the event."""
    request = (
        b"POST /hook HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nAuthorization: Bearer %b\r\n"
        b"Connection: close\r\nContent-Length: %d\r\n\r\n"
    ) % (worker.port, worker.token.encode(), len(envelope) + len(payload))
    connection = _socket.socket()
    try:
        connection.settimeout(max(deadline - time.monotonic(), 0.01))
        # As bytes, because a str host makes Python import the idna codec.
        connection.connect((b"127.0.0.1", worker.port))
        connection.sendall(request + envelope + payload)
        connection.settimeout(None)
        response = _read_until(connection.fileno(), deadline)
    except OSError:
        return None
    finally:
        connection.close()
    head, _, body = response.partition(b"\r\n\r\n")
    whole = b"content-length: %d\r\n" % len(body) in head.lower() + b"\r\n"
    return body if whole and head.startswith(b"HTTP/1.1 200") else None


def _envelope() -> bytes:
    """`name=value` fields, each ended by a NUL, then an empty field. See `event.Envelope`."""
    fields = [b"id=" + posix.urandom(12).hex().encode(), b"at=%.6f" % time.time()]
    fields += [name + b"=" + posix.environ[name] for name in FORWARDED if name in posix.environ]
    return b"\0".join(fields) + b"\0\0"


def _slow_path(envelope: bytes, payload: bytes, deadline: float) -> bytes:
    """Spool in a child, which may outlast the deadline: a huge event is late, but not lost."""
    reader, writer = posix.pipe()
    if posix.fork() == 0:
        # The client waits for everything that holds the hook's pipes.
        nowhere = posix.open("/dev/null", posix.O_RDWR)
        for descriptor in (0, 1, 2):
            posix.dup2(nowhere, descriptor)
        from backtrail.edge.slow_path import handle

        posix.write(writer, handle(envelope, payload, deadline - 0.2))
        posix._exit(0)
    posix.close(writer)
    answer = _read_until(reader, deadline)
    return answer if answer.endswith(b"}") else b""


def _read_until(descriptor: int, deadline: float) -> bytes:
    """What arrives before the end of the stream, an error or the deadline."""
    chunks, size = [], 0
    _signal.signal(_signal.SIGALRM, _time_is_up)
    try:
        _signal.setitimer(_signal.ITIMER_REAL, max(deadline - time.monotonic(), 0.01))
        while size <= MOST_BYTES and (chunk := posix.read(descriptor, 1 << 16)):
            chunks.append(chunk)
            size += len(chunk)
        _signal.setitimer(_signal.ITIMER_REAL, 0)
    except OSError:
        _signal.setitimer(_signal.ITIMER_REAL, 0)
    return b"".join(chunks)


def _time_is_up(*_: object) -> None:
    raise TimeoutError
