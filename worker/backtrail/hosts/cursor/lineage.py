"""A subagent's calls come under a conversation of their own, with no word of its parent."""

from __future__ import annotations

from contextlib import suppress

from backtrail.base.files import read_state, write_object
from backtrail.base.home import Home
from backtrail.base.json_values import Json, items, string
from backtrail.base.system.locks import locked
from backtrail.base.uids import stable_uid

MOST_CONVERSATIONS = 100


def placed(home: Home, folder: str, name: str, conversation: str) -> Json:
    """A payload's `session_id` and `agent_id`.

    A conversation that nobody began belongs to the last one that started a subagent in its folder.
    So a private turn stays private in its subagents.
    """
    path = home.state / "folders" / stable_uid("conversations", folder)
    if name in ("sessionStart", "beforeSubmitPrompt", "subagentStart"):
        with suppress(OSError), locked(path.with_suffix(".lock")):  # a full disk costs no event
            state = read_state(path)
            others = [one for one in items(state.get("begun")) if one != conversation]
            if name != "subagentStart":
                state["begun"] = [*others[-MOST_CONVERSATIONS:], conversation]
            elif others != state.get("begun"):  # else a subagent starts one in its turn
                state["parent"] = conversation
            write_object(path, state)
    state = read_state(path)
    if conversation in items(state.get("begun")) or not (parent := string(state.get("parent"))):
        return {"session_id": conversation}
    return {"session_id": parent, "agent_id": conversation if parent != conversation else None}
