"""The worker's handle on the vector child. Whatever goes wrong there is a `ChildFailure` here.

The library's process pools and managers do not fit. They fork, which hands the child our port, or
spawn, which adds a tracker process. They have no deadlines, and their children outlive a kill.
"""

import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any

from backtrail.base.home import Home
from backtrail.base.loop import deadline
from backtrail.base.system.channels import Connection
from backtrail.base.system.processes import ask_to_end, start_apart
from backtrail.base.text import headline
from backtrail.launch import release
from backtrail.launch.inherited import inherited_environment
from backtrail.privacy.redact import redact

QUERY_SECONDS = 8
# A child may be silent for so long. It indexes at the lowest priority, perhaps beside a build.
SLOW_SECONDS = 180

_QUIET = {
    **dict.fromkeys(("HF_HUB_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY"), "1"),
    **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MALLOC_ARENA_MAX"), "1"),
    "TOKENIZERS_PARALLELISM": "false",
}


Key = tuple[int, int]  # a record's id, and the position of a passage in it


class ChildFailure(Exception):
    pass


class UnusableModel(ChildFailure):
    """The model's files are sound, so another attempt would end the same way."""


@dataclass(frozen=True)
class Model:
    identity: str  # of its weights, and of how texts are cut for it
    vector_bytes: int
    unrelated: float  # the usual cosine of a question and a text on something else
    related: float  # and of a question and its answer
    is_multilingual: bool

    def keys(self, bytes_by_record: dict[int, int]) -> list[Key]:
        sizes = bytes_by_record.items()
        return [(record, n) for record, size in sizes for n in range(size // self.vector_bytes)]


class ChildProcess:
    def __init__(self, home: Home) -> None:
        self._queries, first = Pipe()
        self._indexing, second = Pipe()
        self._query_lock, self._log = threading.Lock(), home.logs / "vectors.log"
        self.failure: str | None = None
        ends = (first.fileno(), second.fileno())
        with first, second, self._log.open("wb") as log:
            self._process = start_apart(
                [*release.command("search.vectors.child", Path(sys.executable)), *map(str, ends)],
                cwd=home.state,  # Chroma reads a .env where it stands
                env=inherited_environment(home) | _QUIET,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                passing=ends,
            )
        self.pid = self._process.pid

    def ask(self, method: str, *arguments: Any) -> Any:
        """Call a method of the child for a search. Any thread may do so."""
        with self._query_lock:
            return self._call(self._queries, (method, arguments), QUERY_SECONDS)

    def prepare(self, method: str, *arguments: Any, watch: Callable[[str | None], None]) -> Any:
        """Call a slow method of the child, before any search.

        `watch` is called with each report of progress, and with None between them.
        """
        return self._call(self._queries, (method, arguments), SLOW_SECONDS, watch)

    def work(self, method: str, *arguments: Any) -> Any:
        """Call a method of the child on its slow channel. Only the indexing thread may."""
        return self._call(self._indexing, (method, arguments), SLOW_SECONDS)

    def check(self) -> None:
        if self.failure or self._process.poll() is not None:
            raise self.kill(self._last_words())

    def kill(self, reason: str) -> ChildFailure:
        """Kill the child, and return the failure to raise.

        It leaves no seal, so the next one builds the index afresh.
        """
        self.failure = self.failure or headline(redact(reason), 240)
        self._process.kill()
        self._process.wait()
        return ChildFailure(self.failure)

    def stop(self) -> None:
        if self._process.poll() is None:
            ask_to_end(self.pid)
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
        kill = partial(self.kill, "the vector process hung")  # That ends any wait for its answer.
        try:
            with deadline(patience, kill):
                channel.send(request)
            while True:
                with deadline(patience, kill):
                    while not channel.poll(0.5):
                        watch(None)
                    kind, value = channel.recv()
                if kind == "result":
                    return value
                if kind == "error":
                    raise self.kill(value)
                if kind == "unusable":
                    raise UnusableModel(*self.kill(value).args)
                watch(value)
        except (EOFError, OSError):
            raise self.kill(self._last_words()) from None

    def _last_words(self) -> str:
        with suppress(subprocess.TimeoutExpired, OSError):
            if (status := self._process.wait(1)) < 0:
                return f"the vector process died of signal {-status}"
            log = self._log.read_text(encoding="utf-8", errors="replace")
            if said := log.strip().rpartition("\n")[2]:
                return f"the vector process ended with {said}"
        return "the vector process ended"
