"""Makes a transcript's rows into redacted events and records. It needs no store."""

import heapq
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from backtrail.base.errors import BadInput
from backtrail.base.json_values import Json, string
from backtrail.base.place import Place
from backtrail.capture.recording import prepared_record
from backtrail.capture.transcript_turns import Heard
from backtrail.hosts.accounts import account_of
from backtrail.hosts.history import InADatabase, Moment, moments, rows_in
from backtrail.hosts.host import Circumstances
from backtrail.hosts.registry import HOSTS
from backtrail.store.records import Prepared
from backtrail.transfer import sources
from backtrail.transfer.incoming import Advance, Tally

MOST_OPEN_FILES = 100


@dataclass(frozen=True)
class Family:
    """A session's transcript, and those of its subagents."""

    host: str
    paths: list[Path]
    is_genuine: bool  # an agent may have written one that is not where the client keeps them
    size: int


class Start(NamedTuple):
    """Where a session began. The agent may cd later."""

    session: str
    folder: str
    remote: str
    commit: str


class Shaped(NamedTuple):
    start: Start
    heard: Heard
    prepared: Prepared | None


def shaped(
    family: Family,
    place_of: Callable[[Start], Place],
    tally: Tally,
    advance: Advance = lambda size: None,
) -> Iterator[Shaped]:
    host, starts = HOSTS[family.host], dict[str, Start]()
    account = account_of(family.paths[0])
    for moment in _in_order(family, tally, advance):
        if (session := string(moment.payload.get("session_id"))) not in starts:
            folder = os.path.join("/", string(moment.payload.get("cwd")).replace("\0", ""))
            starts[session] = Start(session, folder, moment.remote, moment.commit)
        start, is_headless = starts[session], moment.headless or not family.is_genuine
        then = replace(place_of(start), branch=moment.branch, commit=None, is_past=True)
        given = Circumstances(moment.id, moment.at, start.folder, headless=is_headless, place=then)
        try:
            event = host.to_event(given, moment.payload)
        except BadInput:
            tally.skipped["of no session"] += 1
            continue
        heard = Heard.of(moment, event)
        event.account = account
        # The rest of the payload would only be carried from one process to the other.
        heard = replace(heard, moment=replace(moment, payload={"tool_use_id": moment.call_id}))
        yield Shaped(start, heard, prepared_record(event))


def _in_order(family: Family, tally: Tally, advance: Advance) -> Iterator[Moment]:
    history = HOSTS[family.host].history
    if isinstance(history, InADatabase):
        yield from moments(history.reader({}), history.rows(family.paths[0]))
        advance(family.paths[0].stat().st_size)
        return
    streams = [
        moments(
            history.reader(HOSTS[family.host].first_bookmark(path)), _rows(path, tally, advance)
        )
        for path in family.paths
    ]
    streams[MOST_OPEN_FILES:] = [iter(list(stream)) for stream in streams[MOST_OPEN_FILES:]]
    yield from heapq.merge(*streams, key=lambda moment: moment.at)


def _rows(path: Path, tally: Tally, advance: Advance) -> Iterator[Json]:
    for number, line in sources.lines_of(path, advance):
        try:
            yield from rows_in(line)
        except BadInput as error:
            tally.damaged(f"{path}, line {number}", error)
