"""Shapes the next transcripts in a second process, while this one stores the last."""

import functools
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from backtrail.base.errors import BadInput
from backtrail.base.place import Place
from backtrail.base.system.resources import lower_priority
from backtrail.repo.past import place_by_path
from backtrail.transfer.incoming import Advance, Tally
from backtrail.transfer.shaping import Family, Shaped, Start, shaped

# In bytes of transcripts. Less does not pay for starting a process.
WORTH_A_PROCESS = 4 << 20
# What is read ahead is held whole, so a larger one is streamed.
LARGEST = 100 << 20
FAMILIES_AHEAD = 6


@dataclass(frozen=True)
class Reading:
    shaped: list[Shaped]
    places: dict[Start, Place]  # as their paths alone say
    tally: Tally


class ReadingAhead:
    def __init__(self, families: list[Family]) -> None:
        """They must be taken in this order."""
        # The first is read here, while the process starts.
        later = [family for family in families[1:] if family.size <= LARGEST]
        self._waiting = iter(later if sum(one.size for one in later) >= WORTH_A_PROCESS else [])
        self._pool: ProcessPoolExecutor | None = None
        self._asked: dict[int, Future[Reading]] = {}

    def take(
        self,
        family: Family,
        place_of: Callable[[Start], Place],
        tally: Tally,
        advance: Advance,
    ) -> Iterator[Shaped]:
        """The same as `shaped`."""
        reading = self._result(family)
        # The store may know better where a session took place.
        if not reading or any(place_of(one) != place for one, place in reading.places.items()):
            return shaped(family, place_of, tally, advance)
        tally.add(reading.tally)
        advance(family.size)
        return iter(reading.shaped)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def _result(self, family: Family) -> Reading | None:
        """None too if the process failed. Reading it here then names the cause, or succeeds."""
        asked = self._asked.pop(id(family), None)
        with suppress(BrokenExecutor, BadInput, OSError):
            while len(self._asked) < FAMILIES_AHEAD and (coming := next(self._waiting, None)):
                spawn = multiprocessing.get_context("spawn")
                self._pool = self._pool or ProcessPoolExecutor(1, spawn, _serve_the_parent)
                self._asked[id(coming)] = self._pool.submit(_read, coming)
            return asked.result() if asked else None
        return None


def _read(family: Family) -> Reading:
    by_path, tally = functools.cache(place_by_path), Tally()
    found = list(shaped(family, lambda start: by_path(start.folder), tally))
    return Reading(found, {one.start: by_path(one.start.folder) for one in found}, tally)


def _serve_the_parent() -> None:
    """A pool's process would outlive a parent that is killed."""

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    lower_priority(10)  # hooks come first
    threading.Thread(target=follow, daemon=True).start()
