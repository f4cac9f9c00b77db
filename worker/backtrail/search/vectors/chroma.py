"""Embedded Chroma: ids and vectors, one collection for each project.

A damaged index can crash, hang or lie, and so can one whose writer was killed. So the files are
sealed with their checksums on the way out, and only a folder that matches its seal is opened.
"""

import os
import shutil
import threading
import zlib
from pathlib import Path
from typing import Any

import chromadb
from chromadb.config import Settings

from backtrail.base.files import read_state, write_object
from backtrail.base.system.resources import allow_open_files
from backtrail.search.vectors.embedder import Vector
from backtrail.search.vectors.process import Key

_SEAL = "seal.json"
# Chroma needs about five times a 384-dimension vector's size, and 200 KB for an empty collection.
_BYTES_PER_VECTOR, _SPARE_BYTES = 40_000, 100 << 20
_BATCH = 200  # a query waits for no more than so many to be added
_OPEN_FILES = 10_240  # the most that every macOS grants

_PREFIX = "shelf-"  # of a collection's name, as existing indexes have it


def is_sound(folder: Path, label: str, vectors: int) -> bool:
    if (
        sum(file.stat().st_size for file in _files(folder))
        > _SPARE_BYTES + vectors * _BYTES_PER_VECTOR
    ):
        return False
    return read_state(folder / _SEAL) == _seal(folder, label)


class Chroma:
    def __init__(self, folder: Path, label: str, afresh: bool) -> None:
        self._folder, self._label, self._lock = folder, label, threading.Lock()
        if afresh:
            shutil.rmtree(folder, ignore_errors=True)
        (folder / _SEAL).unlink(missing_ok=True)
        # Chroma sizes its cache by this, and fails on a small collection that fell out of it.
        allow_open_files(_OPEN_FILES)
        settings = Settings(_env_file=None, anonymized_telemetry=False)
        self._client = chromadb.PersistentClient(folder, settings)
        self._collections = {
            int(found.name.removeprefix(_PREFIX)): found
            for found in self._client.list_collections()
        }

    def add(self, project_id: int, keys: list[Key], vectors: Vector) -> None:
        with self._lock:
            if project_id not in self._collections:
                self._collections[project_id] = self._client.create_collection(
                    f"{_PREFIX}{project_id}",
                    configuration={"hnsw": {"space": "ip", "num_threads": 1}},
                    embedding_function=None,
                )
        for start in range(0, len(keys), _BATCH):
            batch = slice(start, start + _BATCH)
            with self._lock:
                self._collections[project_id].upsert(_ids(keys[batch]), vectors[batch])

    @property
    def project_ids(self) -> list[int]:
        return list(self._collections)

    def nearest(
        self, vector: Vector, project_id: int, keys: list[Key] | None, limit: int
    ) -> dict[Key, float]:
        """Return the cosines of a project's nearest passages, or of the nearest among `keys`."""
        if project_id not in self._collections and not keys:
            return {}
        with self._lock:
            answer: Any = self._collections[project_id].query(
                vector,
                ids=_ids(keys or []) or None,
                n_results=limit,
                include=["distances"],
            )
        pairs = zip(answer["ids"][0], answer["distances"][0], strict=True)
        return {_key(name): 1 - distance for name, distance in pairs}

    def seal(self) -> None:
        """Write down the files' checksums. Nothing may use the index after this."""
        if self._lock.acquire(timeout=3) and self._folder.exists():
            write_object(self._folder / _SEAL, _seal(self._folder, self._label))


def _ids(keys: list[Key]) -> list[str]:
    return [f"{record_id}.{position}" for record_id, position in keys]


def _key(name: str) -> Key:
    record_id, position = name.split(".")
    return int(record_id), int(position)


def _seal(folder: Path, label: str) -> dict[str, Any]:
    sums = {}
    for path in _files(folder):
        with path.open("rb") as file:
            checksum = 0
            while chunk := file.read(1 << 20):
                checksum = zlib.crc32(chunk, checksum)
        sums[os.path.relpath(path, folder)] = checksum
    return {"label": label, "files": sums}


def _files(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file() and path.name != _SEAL]
