"""A subagent's calls come under a conversation of their own, with no word of its parent."""

from __future__ import annotations

from contextlib import suppress

from backtrail.base.files import read_state, write_object
from backtrail.base.home import Home
from backtrail.base.json_values import Json, items, string
from backtrail.base.system.locks import locked
from backtrail.base.uids import stable_uid
from backtrail.events import private_turns

MOST_CONVERSATIONS = 100


def placed(home: Home, folder: str, name: str, payload: Json) -> Json:
    """Return a payload's `session_id` and `agent_id`.

    A conversation that nobody began belongs to one that has a subagent running in its folder.
    """
    conversation = string(payload.get("conversation_id") or payload.get("session_id"))
    path = home.state / "folders" / stable_uid("conversations", folder)
    if name in ("sessionStart", "beforeSubmitPrompt", "subagentStart", "subagentStop"):
        # A full disk must not cost the event.
        with suppress(OSError), locked(path.with_suffix(".lock")):
            write_object(path, _updated(home, read_state(path), name, conversation, payload))
    parent = _parent_of(home, read_state(path), conversation)
    return {"session_id": parent, "agent_id": conversation if parent != conversation else None}


def _updated(home: Home, state: Json, name: str, conversation: str, payload: Json) -> Json:
    if not name.startswith("subagent"):
        others = [one for one in items(state.get("begun")) if one != conversation]
        return state | {"begun": [*others[-MOST_CONVERSATIONS:], conversation]}
    subagent = string(payload.get("subagent_id"))
    running = [pair for pair in items(state.get("running")) if pair[0] != subagent]
    if name == "subagentStop":
        return state | {"running": running}
    parent = _parent_of(home, state, string(payload.get("parent_conversation_id")) or conversation)
    running = [*running[-MOST_CONVERSATIONS:], [subagent, parent]]
    return state | {"running": running, "parent": parent}


def _parent_of(home: Home, state: Json, conversation: str) -> str:
    if conversation in items(state.get("begun")):
        return conversation
    running: dict[str, str] = dict(items(state.get("running")))
    if conversation in running:
        return running[conversation]
    # Where it could be either of two, it is taken for the private one's, and so is not kept.
    candidates = [*running.values()][::-1] or [string(state.get("parent")) or conversation]
    return next((one for one in candidates if private_turns.is_open(home, one)), candidates[0])
