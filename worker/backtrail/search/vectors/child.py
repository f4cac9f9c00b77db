"""The vector child. It answers queries on one channel, and indexes on another at low priority."""

import os
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import NoReturn

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.base.system.channels import Connection
from backtrail.base.system.locks import locked
from backtrail.base.system.processes import when_asked_to_end
from backtrail.base.system.resources import lower_priority, release_free_memory
from backtrail.search.vectors import chroma, models
from backtrail.search.vectors.embedder import Embedder, pack
from backtrail.search.vectors.process import Key, Model, UnusableModel

THREADS = 2


class Child:
    """The embedder and the index. Its public methods are what the worker may call."""

    _embedder: Embedder
    _chroma: chroma.Chroma

    def __init__(self, home: Home, queries: Connection) -> None:
        self._home, self._queries, self._locks = home, queries, ExitStack()
        self._leaving = threading.Lock()
        # A new thread inherits the low priority of the one that starts it, except on Windows.
        self._embedding = ThreadPoolExecutor(THREADS, initializer=lower_priority, initargs=(0,))

    def load(self, name: str) -> Model:
        folder, weights = models.locate(name, lambda text: self._queries.send(("progress", text)))
        try:
            self._embedder = Embedder(name, folder, weights)
        except UnusableModel:
            raise
        except Exception as error:
            reason = f"the model {name} could not be loaded ({error})"
            if models.discard_if_damaged(folder):
                raise BacktrailError(reason) from None
            raise UnusableModel(reason) from None
        release_free_memory()  # the model was read whole, and then converted
        self._locks.enter_context(locked(self._home.state / "chroma.lock"))
        return self._embedder.about

    def is_sound(self, label: str, vectors: int) -> bool:
        return chroma.is_sound(self._home.chroma, label, vectors)

    def open(self, label: str, afresh: bool) -> None:
        self._chroma = chroma.Chroma(self._home.chroma, label, afresh)

    def finds(self, project_id: int, vectors: bytes) -> bool:
        found = self._chroma.nearest(self._embedder.unpack([vectors])[0], project_id, None, 1)
        return any(0.99 < cosine < 1.01 for cosine in found.values())

    def embed(self, records: list[list[str]]) -> list[bytes | None]:
        """Return the vectors of each record's passages."""
        return list(self._embedding.map(self._embed, records))

    def _embed(self, passages: list[str]) -> bytes | None:
        try:
            return b"".join(pack(self._embedder.passage(text)) for text in passages)
        except Exception as error:  # one text must not hold up the rest
            print(f"A text could not be embedded: {type(error).__name__}", file=sys.stderr)
            return None

    def add(self, project_id: int, by_record: dict[int, bytes]) -> None:
        keys = self._embedder.about.keys({i: len(blob) for i, blob in by_record.items()})
        self._chroma.add(project_id, keys, self._embedder.unpack(list(by_record.values())))
        release_free_memory()

    def nearest(
        self, query: str, by_project: dict[int, list[Key] | None] | None, limit: int
    ) -> dict[Key, float]:
        """Return the nearest passages, best first.

        `by_project` limits the search to some projects, or to some passages of each.
        """
        found: dict[Key, float] = {}
        for project_id, keys in (
            dict.fromkeys(self._chroma.project_ids) if by_project is None else by_project
        ).items():
            found |= self._chroma.nearest(self._embedder.query(query), project_id, keys, limit)
            self._queries.send(("progress", None))  # the first query of each project loads it
        return dict(sorted(found.items(), key=lambda pair: -pair[1])[:limit])

    def cosines(self, query: str, vectors: list[bytes]) -> list[float]:
        return list((self._embedder.unpack(vectors) @ self._embedder.query(query)).tolist())

    def _serve(self, channel: Connection) -> NoReturn:
        with suppress(EOFError, OSError):  # the worker has let go, or died
            while True:
                method, arguments = channel.recv()
                try:
                    answer = "result", getattr(self, method)(*arguments)
                except UnusableModel as error:
                    answer = "unusable", str(error)
                except BacktrailError as error:
                    answer = "error", str(error)
                except Exception as error:
                    traceback.print_exc()
                    answer = "error", f"{type(error).__name__}: {error}"
                channel.send(answer)
        self._leave()

    def _serve_gently(self, channel: Connection) -> None:
        lower_priority(5 if sys.platform == "darwin" else 19)
        self._serve(channel)

    def _leave(self) -> NoReturn:
        try:
            self._leaving.acquire()
            if hasattr(self, "_chroma"):
                self._chroma.seal()
        finally:
            os._exit(0)


def main() -> None:
    queries, indexing = (Connection(int(descriptor)) for descriptor in sys.argv[1:])
    child = Child(Home(), queries)
    when_asked_to_end(lambda: threading.Thread(target=child._leave).start())
    threading.Thread(target=child._serve_gently, args=(indexing,)).start()
    child._serve(queries)
