"""A request to the worker, within a deadline. On the fast path; see hook.py."""

import _socket
import posix
import select
import time

from backtrail.base.rendezvous import Address

# Seconds from the last byte of input. The promises are 1 s, and 5 s for SessionStart; the rest is
# left for starting the interpreter on a busy machine.
DEADLINES = (0.5, 0.8)  # for the worker's answer; for the slow path
SESSION_START_DEADLINES = (3.5, 4.5)


def post(worker: Address, envelope: bytes, payload: bytes, deadline: float) -> "bytes | None":
    """The worker's answer, or None if it may not have stored the event."""
    return exchange(worker, "POST /hook", "", envelope + payload, deadline)


def exchange(
    worker: Address, asked: str, headers: str, content: bytes, deadline: float
) -> "bytes | None":
    """The body of a whole and successful answer."""
    request = (
        f"{asked} HTTP/1.1\r\nHost: 127.0.0.1:{worker.port}\r\n{headers}"
        f"Authorization: Bearer {worker.token}\r\n"
        f"Connection: close\r\nContent-Length: {len(content)}\r\n\r\n"
    )
    connection = _socket.socket()
    try:
        connection.settimeout(max(deadline - time.monotonic(), 0.01))
        # As bytes, because a str host makes Python import the idna codec.
        connection.connect((b"127.0.0.1", worker.port))
        connection.sendall(request.encode() + content)
        connection.settimeout(None)
        response = read_until(connection.fileno(), deadline)
    except OSError:
        return None
    finally:
        connection.close()
    head, _, body = response.partition(b"\r\n\r\n")
    whole = b"content-length: %d\r\n" % len(body) in head.lower() + b"\r\n"
    return body if whole and head.startswith(b"HTTP/1.1 200") else None


def read_until(descriptor: int, deadline: float) -> bytes:
    """What arrives before the end of the stream, an error or the deadline."""
    chunks = []
    while chunk := read_some(descriptor, deadline - time.monotonic()):
        chunks.append(chunk)
    return b"".join(chunks)


def read_some(descriptor: int, seconds: float) -> "bytes | None":
    """Empty at the stream's end, and None after that much silence.

    What is waiting is always read, however long this process was kept from running.
    """
    try:
        is_ready = select.select([descriptor], [], [], max(seconds, 0))[0]
        return posix.read(descriptor, 1 << 16) if is_ready else None
    except OSError:
        return b""
