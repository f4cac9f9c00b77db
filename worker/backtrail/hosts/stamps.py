"""Keeps track of turns for a client whose hooks give no ids.

A turn's key hashes its prompt and a stamp: something that the prompt's hook can see, that the
transcript shows too, and that no other run of the client has. So a transcript's reader finds the
same key with no help, and a turn that no hook saw has a key that was never admitted. The prompt's
hook notes the key here for the hooks that follow it.
"""

from __future__ import annotations

import json
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from backtrail.base.files import lines_backwards, write_file
from backtrail.base.home import Home
from backtrail.base.system.locks import locked
from backtrail.base.uids import stable_uid

# This counts all sessions together, so that the file needs no tidying.
MOST_TURNS = 1000
_MOST_BYTES = 1 << 20


class NotedTurn(NamedTuple):
    key: str = ""
    session: str = ""  # which a subagent's hooks may not name
    headless: bool = False


def turn_key(stamp: object, prompt: str) -> str:
    return stable_uid(stamp, prompt)


def seconds_between(earlier: str, later: str) -> float:
    """Return the seconds between two ISO times in UTC, or infinity if either is not one."""
    try:
        start, end = (datetime.fromisoformat(time.removesuffix("Z")) for time in (earlier, later))
        return (end - start).total_seconds()
    except (ValueError, TypeError):
        return float("inf")


def begin(home: Home, speaker: str, time: str, turn: NotedTurn) -> None:
    """Note that a session or a subagent has begun a turn. `time` is the client's, in ISO form."""
    line = json.dumps([stable_uid(speaker), time, *turn]).encode()
    same = json.dumps([stable_uid(speaker), time]).encode()[:-1]
    # A full disk must not cost the event.
    with suppress(OSError), locked(home.state / "turns.lock"):
        latest = list(islice(lines_backwards(_path(home), _MOST_BYTES), MOST_TURNS))
        if not any(one.startswith(same) for one in latest):  # a prompt may take both paths
            text = b"\n".join([*reversed(latest), line]).decode(errors="replace")
            write_file(Path(_path(home)), text)


def current(home: Home, speaker: str, time: str) -> NotedTurn:
    """Return the turn as of that time, because a stalled worker reads its requests late."""
    mark = f'["{stable_uid(speaker)}"'.encode()
    for line in lines_backwards(_path(home), _MOST_BYTES):
        if line.startswith(mark):
            with suppress(ValueError, TypeError):
                _, began, key, session, headless = json.loads(line)
                if began <= time:
                    return NotedTurn(key or "", session, headless)
    return NotedTurn()


def _path(home: Home) -> str:
    return str(home.state / "turns")
