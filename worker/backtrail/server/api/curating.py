"""The internal routes that change memory."""

from datetime import date
from typing import Any

from starlette.routing import Route

from backtrail.curate.forgetting import HIDDEN_SECONDS, ForgetRequest, Forgotten
from backtrail.curate.notes import NoteRequest
from backtrail.model import Record, parse_id
from backtrail.server.api.endpoint import Call, endpoint


def remember(call: Call) -> Record:
    note = call.services.notes.remember(call.caller, NoteRequest.parse(call.arguments))
    return call.services.reader.record(note.id, call.caller)


def pin(call: Call) -> Record:
    given = call.arguments
    return call.services.review.pin(call.caller, parse_id(given["id"]), given["pinned"])


def forget(call: Call) -> Forgotten:
    return call.services.forgetter.forget(call.caller, ForgetRequest.parse(call.arguments))


def review(call: Call) -> dict[str, Any]:
    services = call.services
    for action, ids in call.arguments.items():
        services.decide(call.caller, action, list(map(parse_id, ids)))
    hidden = [
        {
            "id": h.id,
            "title": h.row["title"],
            "until": str(date.fromtimestamp(h.at + HIDDEN_SECONDS)),
        }
        for h in services.review.hidden()
    ]
    return {"results": [one.to_json() for one in services.review.waiting()], "hidden": hidden}


ROUTES = [
    Route(f"/internal/{function.__name__}", endpoint(function), methods=["POST"])
    for function in (remember, pin, forget, review)
]
