"""The routes that docs/reference.md lists. Programs rely on them."""

from collections.abc import Callable
from typing import Any

from backtrail.base.errors import BadInput
from backtrail.model import Record, parse_id
from backtrail.recall.reader import Fetched, Listing
from backtrail.search.engine import HISTORY
from backtrail.search.requests import Arguments, FetchRequest, SearchRequest, Text, TimelineRequest
from backtrail.server.api.endpoint import Endpoint, Query


class ContextRequest(Arguments):
    project: Text | None = None


def health(query: Query) -> dict[str, Any]:
    return {"status": "ok", "name": "backtrail", "version": query.memory.version}


def searching(kinds: str | None = None, needs: tuple[str, ...] = ()) -> Callable[[Query], Listing]:
    def search(query: Query) -> Listing:
        request = SearchRequest.parse(query.arguments)
        if needs and not any(getattr(request, name) for name in needs):
            raise BadInput(f"The argument {needs[0]} is required.")
        return query.memory.search(query.caller, request, kinds)

    return search


def timeline(query: Query) -> Listing:
    return query.memory.timeline(query.caller, TimelineRequest.parse(query.arguments))


def timeline_by_query(query: Query) -> Listing:
    if not query.arguments.get("query"):
        raise BadInput("The argument query is required.")
    return timeline(query)


def observation(query: Query) -> Record:
    return query.memory.record(parse_id(query.arguments["id"]), query.caller)


def observations(query: Query) -> Fetched:
    return query.memory.fetch(FetchRequest.parse(query.arguments), query.caller)


def context(query: Query) -> str:
    memory = query.memory
    project = memory.scope(query.caller, ContextRequest.parse(query.arguments).project).project
    if not project:
        raise BadInput("The argument project is required, and must name one project.")
    return memory.knowledge.briefing(query.caller, project)


_READ: dict[str, Callable[[Query], Any]] = {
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
    *(Endpoint(path, function) for path, function in _READ.items()),
    Endpoint("/api/observations/batch", observations, "POST"),
]
