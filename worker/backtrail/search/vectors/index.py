"""Keeps the vector child running while it is wanted, and its index in step with SQLite."""

import logging
import shutil
import threading
import time
from collections import defaultdict
from contextlib import suppress

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.base.loop import Loop
from backtrail.base.pace import Pace
from backtrail.base.text import count
from backtrail.launch import environment
from backtrail.search.passages import passages_of
from backtrail.search.vectors.meaning import Meaning
from backtrail.search.vectors.process import ChildFailure, ChildProcess, Model, UnusableModel
from backtrail.settings import SettingsFile
from backtrail.store import embeddings, projects, records
from backtrail.store.database import Store

log = logging.getLogger(__name__)

AWAKE_SECONDS = 1800
WAKING_PATIENCE = 8
HOOK_PATIENCE = 0.15
# Each new attempt waits so many seconds. After the last, the first must be an hour old.
BACKOFF = (0, 1, 5, 30)
FAILURE_MEMORY = 3600
BATCH, BATCH_SECONDS, EMBEDDED_AT_ONCE = 200, 0.5, 25
# So few are indexed in less time than it takes to read that they are missing.
SMALL_BACKLOG = 20
# A search counts no further.
LARGE_BACKLOG = 10_000


class _Interrupted(Exception):
    pass


class VectorIndex(Loop):
    def __init__(self, home: Home, store: Store, settings: SettingsFile) -> None:
        super().__init__("vector index")
        self._home, self._store, self._settings = home, store, settings
        self._child: ChildProcess | None = None
        self._ready: tuple[ChildProcess, Model] | None = None
        self._needed_until = self._woken_at = 0.0
        self._failures: list[float] = []
        self._starts_over = threading.Event()
        self._progress, self._is_shut_down = "starting", False
        self._model_name = self._wanted_model()
        self._is_installing = self._is_refused = False
        self.pace = Pace()
        self.failure: str | None = None

    def need(self) -> None:
        """Wake the child, or keep it awake."""
        self._needed_until = time.monotonic() + AWAKE_SECONDS
        self.wake()

    def keep_awake(self) -> None:
        if self._child:
            self._needed_until = time.monotonic() + AWAKE_SECONDS

    def rebuild(self) -> None:
        """Start afresh from SQLite, however often that has failed."""
        with self._store.writing() as db:
            embeddings.begin_generation(db)
        self._starts_over.set()
        self.need()

    def discard(self) -> None:
        """Delete the whole index, since Chroma keeps a deleted vector in its files."""
        if child := self._child:
            self._starts_over.set()
            child.kill("the vector index was discarded")
        shutil.rmtree(self._home.chroma, ignore_errors=True)
        with self._store.writing() as db:
            embeddings.begin_generation(db)
        self.wake()

    def shut_down(self) -> None:
        self._is_shut_down = True
        self.close()

    def close(self) -> None:
        self._ready = None
        if child := self._child:
            child.stop()
        self._child = None

    @property
    def state(self) -> str:
        if not self._wanted_model():
            return "off"
        if self._ready:
            return "ready"
        if self._is_installing:
            progress = environment.progress()
            return "installing its libraries" + (f" ({progress})" if progress else "")
        if self._child or (not self._is_resting() and time.monotonic() < self._needed_until):
            return self._progress
        return "failed" if self.failure else "asleep"

    @property
    def is_settled(self) -> bool:
        """Whether it has done all that it can for now."""
        may_retry = self._wanted_model() and not self._is_refused and len(self._failures) < 3
        return self.is_idle and not (self.failure and not self._ready and may_retry)

    def meaning(self, query: str, waits: bool = True) -> tuple[Meaning | None, str | None]:
        """Return what vectors can say of a query, and a sentence on how they fall short."""
        if not self._wanted_model():
            return None, None
        if waits:
            self._wait_until_ready()
        if not (ready := self._current()):
            return None, keywords_only(self.failure or f"the vector index is {self.state}")
        with self._store.reading() as db:
            waiting = embeddings.backlog(db, up_to=LARGE_BACKLOG)
        return Meaning(*ready, query, None if waits else HOOK_PATIENCE), _catching_up(waiting)

    def step(self) -> bool:
        if self._is_outdated():
            self.close()
            self._starts_over.clear()
            self._is_refused = False
            self._model_name, self._failures, self.failure = self._wanted_model(), [], None
        if not self._model_name or self._is_resting():
            return False
        with self._store.reading() as db:
            has_work = embeddings.backlog(db, up_to=1)
        if not has_work and time.monotonic() >= self._needed_until:
            self.close()
            return False
        try:
            return self._index_some(*self._ready or self._start(self._model_name))
        except _Interrupted:
            return True
        except ChildFailure as failure:
            log.warning("Vectors: %s", failure)
            self._ready = self._child = None
            self.failure, self._is_refused = str(failure), isinstance(failure, UnusableModel)
            self._failures.append(time.monotonic())
            return True

    def _wait_until_ready(self) -> None:
        began = time.monotonic()
        self._needed_until = began + AWAKE_SECONDS
        if not self._current():
            self.wake()
        # One download that takes long does not hold up every search.
        while not self._current() and not (self.is_settled or self._is_installing):
            since = min(began, self._woken_at) if self._child else began
            if time.monotonic() > since + WAKING_PATIENCE:
                return
            time.sleep(0.01)
        with self._store.reading() as db:
            waiting = embeddings.backlog(db, up_to=SMALL_BACKLOG + 1)
        if 0 < waiting <= SMALL_BACKLOG:
            self.wake()
            deadline = time.monotonic() + 1
            while not self.is_idle and time.monotonic() < deadline:
                time.sleep(0.005)

    def _current(self) -> tuple[ChildProcess, Model] | None:
        if (ready := self._ready) and not self._is_outdated():
            with suppress(ChildFailure):
                ready[0].check()
                return ready
        return None

    def _wanted_model(self) -> str | None:
        settings = self._settings.current
        return settings.embedding_model if settings.vectors and not self._is_shut_down else None

    def _is_outdated(self) -> bool:
        return self._starts_over.is_set() or self._model_name != self._wanted_model()

    def _is_resting(self) -> bool:
        now = time.monotonic()
        recent = [at for at in self._failures if now - at < FAILURE_MEMORY]
        if self._is_refused or len(recent) > len(BACKOFF):
            return True
        return bool(recent) and now < recent[-1] + BACKOFF[len(recent) - 1]

    def _start(self, name: str) -> tuple[ChildProcess, Model]:
        def watch(progress: str | None) -> None:
            self._progress = progress or self._progress
            if self._is_outdated():
                raise _Interrupted

        self.close()
        if not environment.has_extra("vectors", *environment.VECTOR_MODULES):
            self._install()
            watch(None)
        self._woken_at, self._progress = time.monotonic(), "starting"
        self._child = child = ChildProcess(self._home)
        model: Model = child.prepare("load", name, watch=watch)
        watch("starting")
        with self._store.writing() as db:
            embeddings.retry_failed(db)
        with self._store.reading() as db:
            generation = embeddings.generation(db)
            size = projects.size(db, None) + embeddings.total_bytes(db) // model.vector_bytes
            samples = embeddings.samples(db, 4)
        label = f"{model.identity} {generation}"
        if child.prepare("is_sound", label, size, watch=watch):
            child.prepare("open", label, False, watch=watch)
            found = sum(child.prepare("finds", *sample, watch=watch) for sample in samples)
            # The search is approximate, so it may miss one or two.
            if found < len(samples) * 0.7:
                raise child.kill("the vector index failed its self-test")
        else:
            with self._store.writing() as db:
                label = f"{model.identity} {embeddings.begin_generation(db)}"
            child.prepare("open", label, True, watch=watch)
        self._ready, self.failure = (child, model), None
        return child, model

    def _install(self) -> None:
        self._is_installing = True
        try:
            environment.ensure_extra("vectors", *environment.VECTOR_MODULES)
        except (BacktrailError, OSError) as error:
            reason = str(error).removesuffix(".")
            raise ChildFailure(reason[:1].lower() + reason[1:]) from None
        finally:
            self._is_installing = False

    def _index_some(self, child: ChildProcess, model: Model) -> bool:
        child.check()
        if not self._home.chroma.exists():
            raise child.kill("the vector index was deleted")
        with self._store.reading() as db:
            pending = embeddings.pending(db, model.identity, BATCH)
        began = time.monotonic()
        done: list[embeddings.Pending] = []
        while len(done) < len(pending) and time.monotonic() < began + BATCH_SECONDS:
            done += (rows := pending[len(done) : len(done) + EMBEDDED_AT_ONCE])
            self._embed(child, [row for row in rows if not row.vector])
        by_project: defaultdict[int, dict[int, bytes]] = defaultdict(dict)
        for row in done:
            if row.vector:
                by_project[row.project_id][row.id] = row.vector
        for project_id, vectors in by_project.items():
            child.work("add", project_id, vectors)
        if done:
            with self._store.writing() as db:
                embeddings.save(db, done, model.identity)
            self.pace.note(len(done), time.monotonic() - began)
        return bool(done)

    def _embed(self, child: ChildProcess, rows: list[embeddings.Pending]) -> None:
        with self._store.reading() as db:
            found = records.get(db, [row.id for row in rows])
        texts = {one.id: [passage.text for passage in passages_of(one)] for one in found}
        vectors = child.work("embed", [texts.get(row.id, []) for row in rows])
        for row, vector in zip(rows, vectors, strict=True):
            row.vector = vector


def keywords_only(reason: str) -> str:
    return f"Searched by keywords only: {reason}."


def _catching_up(waiting: int) -> str | None:
    if waiting <= SMALL_BACKLOG:
        return None
    number = count(waiting, "record") + (" or more" if waiting == LARGE_BACKLOG else "")
    return f"The vector index is catching up, so {number} can be found by keywords only."
