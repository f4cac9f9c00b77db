"""Makes redacted events and records of a transcript's rows.

That needs no store, so a large import parses the next transcripts in other processes while it
stores the last.
"""

import functools
import heapq
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from backtrail.base.errors import BadInput
from backtrail.base.json_values import Json
from backtrail.base.place import Place
from backtrail.base.system.paths import normal
from backtrail.base.system.resources import collect_garbage_seldom, lower_priority
from backtrail.capture.recording import prepared_record
from backtrail.capture.transcript_turns import TranscriptEvent
from backtrail.hosts.history import DatabaseHistory, rows_in
from backtrail.hosts.moments import Moment
from backtrail.hosts.registry import HOSTS
from backtrail.repo.past import place_by_path
from backtrail.store.records import Prepared
from backtrail.transfer.incoming import Advance, Tally
from backtrail.transfer.textfile import lines_of

MOST_OPEN_FILES = 100
FAMILIES_AHEAD = 6
# Parsing takes less than twice as long as storing, so a third process would only wait.
PARSERS = 2
# Fewer bytes of transcripts do not pay for starting a process.
WORTH_A_PROCESS = 4 << 20
# What is parsed ahead is held whole, so a larger family is streamed.
LARGEST_AHEAD = 100 << 20


@dataclass(frozen=True)
class Family:
    """A session's transcript, and those of its subagents."""

    host: str
    paths: list[Path]
    is_genuine: bool  # An agent may have written one that is not where the client keeps them.
    size: int


class Start(NamedTuple):
    """Where a session began. The agent may change its folder later."""

    session: str
    folder: str
    remote: str
    commit: str


class Parsed(NamedTuple):
    start: Start
    found: TranscriptEvent
    prepared: Prepared | None


def parse(
    family: Family,
    place_of: Callable[[Start], Place],
    tally: Tally,
    advance: Advance = lambda size: None,
) -> Iterator[Parsed]:
    host, starts = HOSTS[family.host], dict[str, Start]()
    account = host.history.account_of(family.paths[0])
    for moment in _in_order(family, tally, advance):
        if moment.session not in starts:
            folder = normal("/", moment.cwd.replace("\0", ""))
            starts[moment.session] = Start(moment.session, folder, moment.remote, moment.commit)
        start = starts[moment.session]
        # One event that is not headless makes the session a person's. A subagent's proves nothing.
        is_headless = moment.headless or bool(moment.subagent) or not family.is_genuine
        placed, place = replace(moment, folder=start.folder, headless=is_headless), place_of(start)
        try:
            found = TranscriptEvent.of(host, placed, place)
        except BadInput:
            tally.skipped["of no session"] += 1
            continue
        found.event.account = account
        yield Parsed(start, found, prepared_record(found.event))


def _in_order(family: Family, tally: Tally, advance: Advance) -> Iterator[Moment]:
    history = HOSTS[family.host].history
    if isinstance(history, DatabaseHistory):
        yield from history.reader({}).read_all(history.rows(family.paths[0]))
        advance(family.paths[0].stat().st_size)
        return
    streams = [
        history.reader(history.first_bookmark(path)).read_all(_rows(path, tally, advance))
        for path in family.paths
    ]
    streams[MOST_OPEN_FILES:] = [iter(list(stream)) for stream in streams[MOST_OPEN_FILES:]]
    yield from heapq.merge(*streams, key=lambda moment: moment.at)


def _rows(path: Path, tally: Tally, advance: Advance) -> Iterator[Json]:
    for number, line in lines_of(path, advance):
        try:
            yield from rows_in(line)
        except BadInput as error:
            tally.damaged(f"{path}, line {number}", error)


@dataclass(frozen=True)
class _ParsedFamily:
    events: list[Parsed]
    places: dict[Start, Place]  # These are guessed from their paths alone.
    tally: Tally


class ParallelParser:
    def __init__(self, families: list[Family]) -> None:
        """The families must be parsed in this order."""
        # The first is parsed here, while the other process starts.
        later = [family for family in families[1:] if family.size <= LARGEST_AHEAD]
        self._waiting = iter(later if sum(one.size for one in later) >= WORTH_A_PROCESS else [])
        self._pool: ProcessPoolExecutor | None = None
        self._asked: dict[int, Future[_ParsedFamily]] = {}

    def parse(
        self, family: Family, place_of: Callable[[Start], Place], tally: Tally, advance: Advance
    ) -> Iterator[Parsed]:
        """Return what `parse` would, from the other process if that has it."""
        ready = self._result(family)
        # The store may know better where a session took place.
        if not ready or any(place_of(start) != place for start, place in ready.places.items()):
            return parse(family, place_of, tally, advance)
        tally.add(ready.tally)
        advance(family.size)
        return iter(ready.events)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def _result(self, family: Family) -> _ParsedFamily | None:
        """Return None if the other process failed. Parsing here then names the cause, or works."""
        asked = self._asked.pop(id(family), None)
        with suppress(BrokenExecutor, BadInput, OSError):
            while len(self._asked) < FAMILIES_AHEAD and (coming := next(self._waiting, None)):
                spawn = multiprocessing.get_context("spawn")
                self._pool = self._pool or ProcessPoolExecutor(PARSERS, spawn, _set_up_child)
                self._asked[id(coming)] = self._pool.submit(_parse_whole, coming)
            return asked.result() if asked else None
        return None


def _parse_whole(family: Family) -> _ParsedFamily:
    by_path, tally = functools.cache(place_by_path), Tally()
    events = list(parse(family, lambda start: by_path(start.folder), tally))
    return _ParsedFamily(events, {one.start: by_path(one.start.folder) for one in events}, tally)


def _set_up_child() -> None:
    def end_with_the_parent() -> None:
        """A pool's process would otherwise outlive a parent that is killed."""
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    lower_priority(10)  # Hooks come first.
    collect_garbage_seldom()
    threading.Thread(target=end_with_the_parent, daemon=True).start()
