"""What vectors say of one query."""

import re
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from backtrail.search.vectors.process import ChildProcess, Key, Model
from backtrail.store import embeddings, record_lists
from backtrail.store.connection import Database
from backtrail.store.filters import Filters

_THREADS = ThreadPoolExecutor(4, "meaning")
_LATIN = re.compile(r"[a-zA-Z\u00c0-\u024f\u1e00-\u1eff]")


class Meaning:
    def __init__(
        self, child: ChildProcess, model: Model, query: str, patience: float | None
    ) -> None:
        """A child that takes longer than `patience` gives a TimeoutError, and is left to finish."""
        self._child, self._model, self._query = child, model, query[:2000]
        self._patience = patience
        self._claimed: dict[Key, float] = {}
        self._begun: dict[tuple[int | None, int], Future[dict[Key, float]]] = {}

    @property
    def understanding(self) -> float:
        """Return how well the model reads the query, from 0 to 1.

        To an English model, all Korean sentences look alike.
        """
        letters = sum(map(str.isalpha, self._query))
        if self._model.is_multilingual or not letters:
            return 1
        return (len(_LATIN.findall(self._query)) / letters) ** 2

    def begin(self, project_id: int | None, limit: int) -> Future[dict[Key, float]]:
        """Let the child look for the nearest while the caller looks up keywords."""
        if (project_id, limit) not in self._begun:
            by_project = None if project_id is None else {project_id: None, 0: None}
            asked = _THREADS.submit(self._child.ask, "nearest", self._query, by_project, limit)
            self._begun[project_id, limit] = asked
        return self._begun[project_id, limit]

    def nearest(self, db: Database, filters: Filters, limit: int) -> list[int]:
        """Return the records of the nearest passages, among those that pass the filters."""
        found = self.begin(filters.project_id, limit).result(self._patience)
        passing = record_lists.passing(db, ids := _records(found), filters)
        is_narrow = filters != replace(Filters(), project_id=filters.project_id)
        if len(found) == limit and len(passing) < len(ids) * (0.9 if is_narrow else 0.3):
            sizes = embeddings.indexed_sizes(db, filters).items()
            found = self._ask("nearest", {p: self._model.keys(of) for p, of in sizes}, limit)
            passing = _records(found)
        self._claimed |= found
        return passing

    def similarities(self, db: Database, ids: list[int]) -> dict[int, list[float]]:
        """Score each passage of these records: 0 if unrelated and 1 if it answers.

        The scores come from SQLite's vectors, which also shows whether the index told the truth.
        """
        vectors = embeddings.vectors(db, ids, self._model.identity)
        if not vectors:
            return {}
        keys = self._model.keys({record_id: len(blob) for record_id, blob in vectors.items()})
        cosines = dict(zip(keys, self._ask("cosines", list(vectors.values())), strict=True))
        wrong = [key for key, c in cosines.items() if not abs(self._claimed.get(key, c) - c) < 0.02]
        if len(_records(wrong)) > 3:  # a few may have been rewritten a moment ago
            raise self._child.kill("the vector index gave wrong answers")
        low, high = self._model.unrelated, self._model.related
        found: dict[int, list[float]] = {record_id: [] for record_id in vectors}
        for (record_id, _), cosine in cosines.items():
            found[record_id].append((cosine - low) / max(high - low, 0.01))
        return found

    def _ask(self, method: str, *arguments: Any) -> Any:
        return _THREADS.submit(self._child.ask, method, self._query, *arguments).result(
            self._patience
        )


def _records(keys: Iterable[Key]) -> list[int]:
    return list(dict.fromkeys(record_id for record_id, _ in keys))
