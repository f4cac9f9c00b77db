"""Events wait here, one file each, while the worker cannot take them."""

from __future__ import annotations

import contextlib
import os
import time
from collections import Counter
from pathlib import Path

from backtrail.base.files import write_file
from backtrail.base.home import Home
from backtrail.base.text import count
from backtrail.events.event import Event

# An event is about 20 KB at most, so this also bounds the spool's size.
MOST_EVENTS = 20_000
DISK_FULL = "the disk was full"

_MINUTE = "%Y-%m-%d %H:%M"
_NO_ROOM = "missed-"


def add(home: Home, event: Event) -> None:
    earlier = waiting(home)
    if len(earlier) >= MOST_EVENTS:
        note_missed(home, f"the spool was full at {MOST_EVENTS:,} events")
    else:
        # It is sorted after the last, even if the clock was put back.
        last = earlier[-1].name[:17] if earlier else ""
        place = max(event.at, float(last) + 1e-5 if last.replace(".", "").isdigit() else 0)
        write_file(home.spool / f"{place:017.6f}-{event.id}.json", event.dumps())


def waiting(home: Home) -> list[Path]:
    """Return the files of the waiting events, the oldest first."""
    try:
        names = os.listdir(home.spool)
    except FileNotFoundError:
        return []
    return [home.spool / name for name in sorted(names) if name.endswith(".json")]


def note_missed(home: Home, reason: str) -> None:
    """Leave word that an event was lost. The reason never quotes the event."""
    try:
        with open(_missed_log(home), "a", encoding="utf-8", opener=_for_owner) as file:
            if file.tell() < 1 << 20:
                file.write(f"{time.strftime(_MINUTE)}\t{reason}\n")
    except OSError:
        # A full disk still takes an empty file.
        with contextlib.suppress(OSError):
            (home.logs / f"{_NO_ROOM}{os.urandom(4).hex()}").touch(0o600)


def missed(home: Home) -> list[str]:
    """Return a sentence for each reason why events were lost since the user was last told."""
    notes = []
    with contextlib.suppress(OSError):
        lines = _missed_log(home).read_text(encoding="utf-8").splitlines()
        notes += [line.partition("\t")[::2] for line in lines]
    for marker in home.logs.glob(f"{_NO_ROOM}*"):
        with contextlib.suppress(OSError):
            when = time.strftime(_MINUTE, time.localtime(marker.stat().st_mtime))
            notes.append((when, DISK_FULL))
    last_time = {reason: when for when, reason in sorted(notes)}
    return [
        f"Missed {count(number, 'event')}, last on {last_time[reason]}: {reason}."
        for reason, number in Counter(reason for _, reason in notes).items()
    ]


def mark_missed_as_told(home: Home) -> None:
    for marker in home.logs.glob(f"{_NO_ROOM}*"):
        marker.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        _missed_log(home).replace(home.logs / "missed.told.log")


def _missed_log(home: Home) -> Path:
    return home.logs / "missed.log"


def _for_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
