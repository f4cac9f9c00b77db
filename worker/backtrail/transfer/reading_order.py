"""The order in which an import reads its files: the last two weeks first, and then the rest.

A session comes before its forks and its subagents, and before the session that carries out its
plan, because it decides what they must hide.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from backtrail.base.errors import BadInput
from backtrail.events.withheld import DAY, HOUR
from backtrail.hosts.history import time_of
from backtrail.hosts.registry import HOSTS
from backtrail.transfer.textfile import lines_of

RECENT_SECONDS = 14 * DAY
FIRST_LINES, LAST_BYTES = 30, 1 << 16

_TIMESTAMP = re.compile(r'"timestamp": ?"([^"]+)"')
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True)
class _Transcript:
    path: Path
    start: float
    end: float
    own_ids: frozenset[str]  # These are in its file's name.
    named_ids: frozenset[str]  # These are in its first lines.

    def may_stem_from(self, other: "_Transcript") -> bool:
        """A fork either names its parent, or begins with a copy that keeps the parent's times."""
        is_named = not self.named_ids.isdisjoint(other.own_ids)
        return is_named or other.start <= self.start <= other.end + 2 * HOUR


def in_reading_order(paths: list[Path]) -> list[Path]:
    recent = _recent(list(filter(None, map(_glance_at, paths))))
    histories = [host.history for host in HOSTS.values()]

    def position(path: Path) -> tuple[bool, bool, float]:
        is_a_subagents = any(history.is_a_subagents(path) for history in histories)
        start_times = filter(None, (history.start_time(path) for history in histories))
        return path not in recent, is_a_subagents, next(start_times, path.stat().st_mtime)

    return sorted(paths, key=position)


def _recent(transcripts: list[_Transcript]) -> set[Path]:
    """Return those of the history's last two weeks, with all that they may stem from."""
    since = max((one.end for one in transcripts), default=0) - RECENT_SECONDS
    recent = [one for one in transcripts if one.end >= since]
    older = [one for one in transcripts if one.end < since]
    for transcript in recent:  # The list grows meanwhile.
        if parents := set(filter(transcript.may_stem_from, older)):
            recent += parents
            older = [one for one in older if one not in parents]
    return {one.path for one in recent}


def _glance_at(path: Path) -> _Transcript | None:
    """Return None for a file with no timed rows. Copying a file loses its own time."""
    if ".jsonl" not in path.suffixes:
        return None
    with suppress(BadInput, OSError), path.open("rb") as file:  # Reading it names the error later.
        head = "".join(line for _, line in islice(lines_of(path), FIRST_LINES))
        file.seek(max(file.seek(0, os.SEEK_END) - LAST_BYTES, 0))
        if starts := _times_in(head):
            ends = _times_in(file.read().decode(errors="replace")) or [path.stat().st_mtime]
            ids = (frozenset(_UUID.findall(text)) for text in (path.name, head[:LAST_BYTES]))
            return _Transcript(path, min(starts), max(*starts, *ends), *ids)
    return None


def _times_in(text: str) -> list[float]:
    return list(filter(None, (time_of({"timestamp": one}) for one in _TIMESTAMP.findall(text))))
