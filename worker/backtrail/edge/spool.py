"""Events wait here, one file each, while the worker cannot take them."""

from __future__ import annotations

import contextlib
import os
import time
from collections import Counter
from pathlib import Path

from backtrail.edge.event import Event
from backtrail.edge.home import Home, write_file
from backtrail.edge.text import count

# An event is about 20 KB at most, so this also bounds the spool's size.
MOST_EVENTS = 20_000


def add(home: Home, event: Event) -> None:
    earlier = waiting(home)
    if len(earlier) >= MOST_EVENTS:
        note_missed(home, f"the spool was full at {MOST_EVENTS:,} events")
    else:
        # After the last, even if the clock was put back.
        last = earlier[-1].name[:17] if earlier else ""
        place = max(event.at, float(last) + 1e-5 if last.replace(".", "").isdigit() else 0)
        write_file(home.spool / f"{place:017.6f}-{event.id}.json", event.dumps())


def waiting(home: Home) -> list[Path]:
    """Oldest first."""
    try:
        names = os.listdir(home.spool)
    except FileNotFoundError:
        return []
    return [home.spool / name for name in sorted(names) if name.endswith(".json")]


def note_missed(home: Home, reason: str) -> None:
    """Leave word that an event was lost. The reason never quotes the event."""
    log = _missed_log(home)
    with contextlib.suppress(OSError), open(log, "a", opener=_for_owner) as file:
        if file.tell() < 1 << 20:
            file.write(f"{time.strftime('%Y-%m-%d %H:%M')}\t{reason}\n")


def missed(home: Home) -> list[str]:
    """A sentence for each reason why events were lost since the user was last told."""
    try:
        lines = [line.partition("\t") for line in _missed_log(home).read_text().splitlines()]
    except OSError:
        return []
    last_time = {reason: when for when, _, reason in lines}
    return [
        f"Missed {count(number, 'event')}, last on {last_time[reason]}: {reason}."
        for reason, number in Counter(reason for _, _, reason in lines).items()
    ]


def mark_missed_as_told(home: Home) -> None:
    with contextlib.suppress(OSError):
        _missed_log(home).replace(home.logs / "missed.told.log")


def _missed_log(home: Home) -> Path:
    return home.logs / "missed.log"


def _for_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
