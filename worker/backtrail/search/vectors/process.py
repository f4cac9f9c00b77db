"""The worker's handle on the vector child. Whatever goes wrong there is a `ChildFailure` here."""

import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from backtrail.base.home import Home
from backtrail.base.text import headline
from backtrail.launch import release
from backtrail.launch.inherited import inherited_environment
from backtrail.privacy.redact import redact

QUERY_SECONDS = 8
# Without a sign of life. Indexing runs at the lowest priority, perhaps beside a long build.
SLOW_SECONDS = 180

_QUIET = {
    **dict.fromkeys(("HF_HUB_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY"), "1"),
    **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MALLOC_ARENA_MAX"), "1"),
    "TOKENIZERS_PARALLELISM": "false",
}


class ChildFailure(Exception):
    pass


@dataclass(frozen=True)
class Model:
    identity: str
    unrelated: float  # the usual cosine of a question and a text on something else
    related: float  # and of a question and its answer
    is_multilingual: bool


class ChildProcess:
    def __init__(self, home: Home) -> None:
        self._queries, first = _channel(QUERY_SECONDS)
        self._indexing, second = _channel(SLOW_SECONDS)
        self._query_lock, self._log = threading.Lock(), home.logs / "vectors.log"
        self.failure: str | None = None
        ends = [first.fileno(), second.fileno()]
        with first, second, self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*release.command("search.vectors.child", Path(sys.executable)), *map(str, ends)],
                cwd=home.state,  # Chroma reads a .env where it stands
                env=inherited_environment(home) | _QUIET,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=ends,
                start_new_session=True,
            )
        self.pid = self._process.pid

    def ask(self, method: str, *arguments: Any) -> Any:
        """For searches, from any thread."""
        with self._query_lock:
            return self._call(self._queries, (method, arguments), QUERY_SECONDS)

    def prepare(self, method: str, *arguments: Any, watch: Callable[[str | None], None]) -> Any:
        """Before any search. `watch` is called with each word of progress, and between them."""
        return self._call(self._queries, (method, arguments), SLOW_SECONDS, watch)

    def work(self, method: str, *arguments: Any) -> Any:
        """For the one thread that indexes."""
        return self._call(self._indexing, (method, arguments), SLOW_SECONDS)

    def check(self) -> None:
        if self.failure or self._process.poll() is not None:
            raise self.kill(self._last_words())

    def kill(self, reason: str) -> ChildFailure:
        """Killed, it leaves no seal, so the next one builds the index afresh."""
        self.failure = self.failure or headline(redact(reason), 240)
        self._process.kill()
        self._process.wait()
        return ChildFailure(self.failure)

    def stop(self) -> None:
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(4)
        self.kill("the vector process was stopped")

    def _call(
        self,
        channel: Connection,
        request: object,
        patience: float,
        watch: Callable[[str | None], None] = lambda progress: None,
    ) -> Any:
        try:
            channel.send(request)
            deadline = time.monotonic() + patience
            while time.monotonic() < deadline:
                kind, value = channel.recv() if channel.poll(0.5) else ("silence", None)
                if kind == "result":
                    return value
                if kind == "error":
                    raise self.kill(str(value))
                if kind == "progress":
                    deadline = time.monotonic() + patience
                watch(value)
        except BlockingIOError:
            pass
        except (EOFError, OSError):
            raise self.kill(self._last_words()) from None
        raise self.kill("the vector process hung")

    def _last_words(self) -> str:
        with suppress(subprocess.TimeoutExpired, OSError):
            if (status := self._process.wait(1)) < 0:
                return f"the vector process died of signal {-status}"
            if said := self._log.read_text(errors="replace").strip().rpartition("\n")[2]:
                return f"the vector process ended with {said}"
        return "the vector process ended"


def _channel(seconds: int) -> tuple[Connection, socket.socket]:
    """Our end and the child's. Sending to a frozen child would block too, but for the limit."""
    ours, theirs = socket.socketpair()
    for option in (socket.SO_SNDTIMEO, socket.SO_RCVTIMEO):
        ours.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", seconds, 0))
    return Connection(ours.detach()), theirs
