"""Which turns of a session had private text: a marker on disk that holds times and ids, no text."""

from __future__ import annotations

import hashlib
from collections.abc import Container
from pathlib import Path
from typing import Any

from backtrail.base.files import read_state, write_object
from backtrail.base.home import Home
from backtrail.base.system.locks import locked
from backtrail.events.event import Event


def admit(home: Home, event: Event, understood: Container[float] = ()) -> None:
    """Note what the event says of privacy, and drop its entry if that may not be kept.

    `understood` holds the times of the prompts whose private words the caller knows, and masks.
    """
    path = marker(home, event.session)
    if not event.private and not path.exists():
        return
    with locked(home.state / "private.lock"):
        state = read_state(path)
        turns: list[dict[str, Any]] = state.setdefault("turns", [])
        subagents: list[str] = state.setdefault("subagents", [])
        before = repr(state)
        if event.action == "prompt":
            _begin_turn(turns, event)
        # By the event's own time, because a stalled worker reads its requests late.
        current = [t for t in turns if t["until"] is None or t["from"] <= event.at < t["until"]]
        muted = any(turn["wholly"] or turn["from"] not in understood for turn in current)
        if muted and event.action in ("subagent_start", "subagent_task") and event.subagent:
            subagents.append(event.subagent)
        if repr(state) != before or not path.exists():
            write_object(path, state)
    # The client's own summary may repeat anything that the session saw.
    if event.action == "compacted" or event.subagent in subagents:
        event.entry = None
    if muted and event.action != "prompt":
        event.entry = None


def marker(home: Home, session: str) -> Path:
    return home.state / "private" / hashlib.sha256(session.encode()).hexdigest()[:32]


def _begin_turn(turns: list[dict[str, Any]], prompt: Event) -> None:
    if any(turn["from"] == prompt.at for turn in turns):
        return  # the worker and the slow path both saw this prompt
    is_a_persons = not prompt.entry or prompt.entry.origin == "user"
    for turn in turns if is_a_persons else ():
        # A message that is typed while the agent works has the id of the turn that it joins.
        is_joined = prompt.turn and turn.get("id") == prompt.turn
        if turn["until"] is None and turn["from"] < prompt.at and not is_joined:
            turn["until"] = prompt.at
    if prompt.private:
        wholly = prompt.entry is None
        turns.append({"id": prompt.turn, "from": prompt.at, "until": None, "wholly": wholly})
