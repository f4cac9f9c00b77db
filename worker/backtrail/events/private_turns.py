"""Tracks the turns whose whole prompt was private, in a file that holds only times and ids."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

from backtrail.base.files import read_state, write_object
from backtrail.base.home import Home
from backtrail.base.system.locks import locked
from backtrail.events.event import Event


def covers(home: Home, event: Event) -> bool:
    """Return whether the event belongs to such a turn, after noting if it begins or ends one."""
    path = marker(home, event.session)
    begins = event.action == "prompt" and event.private and not event.entry
    if not begins and not path.exists():
        return False
    is_a_persons = event.action == "prompt" and (not event.entry or event.entry.origin == "user")
    with locked(home.state / "private.lock"):
        state = read_state(path)
        turns: list[dict[str, Any]] = state.setdefault("turns", [])
        subagents: list[str] = state.setdefault("subagents", [])
        before = repr(state)
        # The worker and a hook without a worker may both see one prompt.
        if is_a_persons and not any(turn["from"] == event.at for turn in turns):
            _end_turns(turns, event)
            if begins:
                turns.append({"id": event.turn, "from": event.at, "until": None, "wholly": True})
        # It goes by the event's own time, because a stalled worker reads its requests late.
        current = [t for t in turns if t["until"] is None or t["from"] <= event.at < t["until"]]
        is_private = any(turn["wholly"] for turn in current)
        if is_private and event.action in ("subagent_start", "subagent_task") and event.subagent:
            subagents.append(event.subagent)
        if repr(state) != before:
            write_object(path, state)
    if event.action == "compacted" or event.subagent in subagents:
        return True
    return is_private and not is_a_persons


def is_open(home: Home, session: str) -> bool:
    turns = read_state(marker(home, session)).get("turns", [])
    return any(turn["wholly"] and turn["until"] is None for turn in turns)


def marker(home: Home, session: str) -> Path:
    return home.state / "private" / hashlib.sha256(session.encode()).hexdigest()[:32]


def _end_turns(turns: list[dict[str, Any]], prompt: Event) -> None:
    for turn in turns:
        # A message that is typed while the agent works has the id of the turn that it joins.
        is_joined = prompt.turn and turn.get("id") == prompt.turn and not prompt.begins_turn
        if turn["until"] is None and turn["from"] < prompt.at and not is_joined:
            turn["until"] = prompt.at
