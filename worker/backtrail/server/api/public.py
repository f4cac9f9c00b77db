"""The routes that docs/reference.md lists. Programs rely on them."""

from collections.abc import Callable
from typing import Any

from starlette.routing import Route

from backtrail.base.errors import BadInput
from backtrail.model import Record, parse_id
from backtrail.recall.reader import Fetched, Listing
from backtrail.recall.start_context import Arrival, start_context
from backtrail.search.engine import HISTORY
from backtrail.search.requests import Arguments, FetchRequest, SearchRequest, Text, TimelineRequest
from backtrail.server.api.endpoint import Call, endpoint


class ContextRequest(Arguments):
    project: Text | None = None


def health(call: Call) -> dict[str, Any]:
    return {"status": "ok", "name": "backtrail", "version": call.services.version}


def searching(kinds: str | None = None, needs: tuple[str, ...] = ()) -> Callable[[Call], Listing]:
    def search(call: Call) -> Listing:
        request = SearchRequest.parse(call.arguments)
        if needs and not any(getattr(request, name) for name in needs):
            raise BadInput(f"The argument {needs[0]} is required.")
        return call.services.reader.search(call.caller, request, kinds)

    return search


def timeline(call: Call) -> Listing:
    return call.services.reader.timeline(call.caller, TimelineRequest.parse(call.arguments))


def timeline_by_query(call: Call) -> Listing:
    if not call.arguments.get("query"):
        raise BadInput("The argument query is required.")
    return timeline(call)


def observation(call: Call) -> Record:
    return call.services.reader.record(parse_id(call.arguments["id"]), call.caller)


def observations(call: Call) -> Fetched:
    return call.services.reader.fetch(FetchRequest.parse(call.arguments), call.caller)


def context(call: Call) -> str:
    services = call.services
    project = services.scopes.of(call.caller, ContextRequest.parse(call.arguments).project).project
    if not project:
        raise BadInput("The argument project is required, and must name one project.")
    with services.store.reading() as db:
        return start_context(db, Arrival(project), services.settings.current.context_tokens).text


_READ: dict[str, Callable[[Call], Any]] = {
    "/health": health,
    "/api/search": searching(),
    "/api/search/observations": searching("observation"),
    "/api/search/sessions": searching("summary"),
    "/api/search/prompts": searching("prompt"),
    "/api/search/by-file": searching(needs=("file",)),
    "/api/search/by-concept": searching(needs=("concept",)),
    "/api/search/by-type": searching(needs=("type", "obs_type")),
    "/api/timeline": timeline,
    "/api/timeline/by-query": timeline_by_query,
    "/api/context/recent": searching(",".join(HISTORY)),
    "/api/context/inject": context,
    "/api/observation/{id}": observation,
}
ROUTES = [
    *(Route(path, endpoint(function)) for path, function in _READ.items()),
    Route("/api/observations/batch", endpoint(observations), methods=["POST"]),
]
