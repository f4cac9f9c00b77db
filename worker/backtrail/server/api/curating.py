"""The internal routes that change memory."""

from datetime import date
from typing import Any

from starlette.routing import Route

from backtrail.curate.forget_plan import ForgetRequest, Forgotten
from backtrail.curate.forgetting import HIDDEN_SECONDS
from backtrail.curate.notes import NoteRequest
from backtrail.model import Record, parse_id
from backtrail.server.api.endpoint import Query, endpoint


def remember(query: Query) -> Record:
    note = query.memory.remember(query.caller, NoteRequest.parse(query.arguments))
    return query.memory.record(note.id, query.caller)


def pin(query: Query) -> Record:
    given = query.arguments
    return query.memory.pin(query.caller, parse_id(given["id"]), given["pinned"])


def forget(query: Query) -> Forgotten:
    return query.memory.forget(query.caller, ForgetRequest.parse(query.arguments))


def review(query: Query) -> dict[str, Any]:
    memory = query.memory
    for action, ids in query.arguments.items():
        memory.decide(query.caller, action, list(map(parse_id, ids)))
    hidden = [
        {
            "id": h.id,
            "title": h.row["title"],
            "until": str(date.fromtimestamp(h.at + HIDDEN_SECONDS)),
        }
        for h in memory.hidden()
    ]
    return {"results": [one.to_json() for one in memory.waiting()], "hidden": hidden}


ROUTES = [
    Route(f"/internal/{function.__name__}", endpoint(function), methods=["POST"])
    for function in (remember, pin, forget, review)
]
