"""Reads on in a transcript that is still being written."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

from backtrail.base.errors import BadInput
from backtrail.base.json_values import Json
from backtrail.base.uids import stable_uid
from backtrail.hosts.history import LONGEST_LINE, Moment, rows_in
from backtrail.hosts.host import Host
from backtrail.hosts.registry import HOSTS
from backtrail.store.transcripts import Followed, Transcript

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    """A reader needs a turn from its start, so the last one is read again while it grows."""

    file: Transcript
    moments: list[Moment] = field(default_factory=list)
    fresh: list[Moment] = field(default_factory=list)  # those that the last reading did not give
    cursor: Json | None = None  # None if nothing was read
    error: str | None = None


def files_of(session: Followed) -> list[Transcript]:
    """With those of its subagents, which no hook may have named."""
    files = {file.path: file for file in session.transcripts}
    for file in session.transcripts:
        for path in map(str, HOSTS[session.agent].history.family(Path(file.path))):
            files.setdefault(path, Transcript(path, file.folder))
    return list(files.values())


def read_on(session: Followed, file: Transcript) -> Reading:
    path = Path(file.path)
    try:
        if not path.is_file():  # and a pipe would block
            # It begins after the first prompt, and a script may have asked for none.
            is_missed = file.awaited and not session.headless
            return Reading(file, error="there is no such file" if is_missed else None)
        size = path.stat().st_size
        if size == file.cursor.get("size") and not file.awaited:
            return Reading(file)
        return _read(HOSTS[session.agent], file, size)
    except OSError as error:
        return Reading(file, error=error.strerror)
    except Exception as error:
        log.exception("Could not read a transcript of session %s", session.id)
        return Reading(file, error=fault(error))


def fault(error: Exception) -> str:
    return f"{type(error).__name__} in Backtrail"


def _read(host: Host, file: Transcript, size: int) -> Reading:
    cursor = file.cursor if size >= file.cursor.get("size", 0) else {}  # else it was written anew
    start = cursor.get("start", 0)
    bookmark = cursor.get("bookmark") or host.first_bookmark(Path(file.path))
    reader, found, last_turn = host.history.reader(deepcopy(bookmark)), list[Moment](), 0
    for position, row in _rows(Path(file.path), start, size):
        if (place := reader.bookmark(row)) is not None:
            start, bookmark, last_turn = position, place, len(found)
        found += reader.read(row)
    before, seen = set(cursor.get("seen", ())), list(map(_mark, found[last_turn:]))
    fresh = [moment for moment in found if _mark(moment) not in before]
    moved = {"start": start, "size": size, "bookmark": bookmark, "seen": seen}
    return Reading(file, [*found, *reader.finish()], fresh, moved)


def _rows(path: Path, start: int, end: int) -> Iterator[tuple[int, Json]]:
    """Each with the place of its line. One that is damaged, or not yet whole, is passed over."""
    with path.open("rb") as file:
        file.seek(start)
        while (position := file.tell()) < end and (line := file.readline(LONGEST_LINE)):
            if len(line) == LONGEST_LINE:
                while line and not line.endswith(b"\n"):
                    line = file.readline(1 << 20)
                continue
            with suppress(BadInput):
                for row in rows_in(line.decode(errors="replace")):
                    yield position, row


def _mark(moment: Moment) -> str:
    return stable_uid(moment.id, moment.name, moment.call_id)[:10]
