"""Routes for our own CLI. They may change with any release."""

from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from backtrail.server.api import knowledge
from backtrail.server.api.endpoint import Query, endpoint
from backtrail.sync.outcome import Outcome


def status(query: Query) -> dict[str, Any]:
    return query.memory.status()


def flush(query: Query) -> dict[str, Any]:
    query.memory.background.flush(
        float(query.arguments["timeout"]), bool(query.arguments.get("retry"))
    )
    return query.memory.status()


def reindex(query: Query) -> dict[str, Any]:
    query.memory.background.reindex()
    return query.memory.status()


def project(query: Query) -> dict[str, Any]:
    return {"name": query.memory.project_named(query.arguments["name"]).name}


def backup(query: Query) -> dict[str, Any]:
    return {"path": str(query.memory.back_up(by_hand=True))}


def sync(query: Query) -> Outcome:
    return query.memory.sync(query.caller, query.arguments.get("agreed", ()))


def try_provider(query: Query) -> dict[str, Any]:
    return {"error": query.memory.try_provider()}


def take_probe(query: Query) -> dict[str, Any]:
    return {"found": query.memory.take_probe(query.arguments["word"])}


async def viewer_link(request: Request) -> Response:
    state = request.app.state
    return JSONResponse({"url": state.access.one_time_link(state.memory.port)})


ROUTES = [
    Route("/internal/status", endpoint(status)),
    Route("/internal/flush", endpoint(flush), methods=["POST"]),
    Route("/internal/reindex", endpoint(reindex), methods=["POST"]),
    Route("/internal/try-provider", endpoint(try_provider), methods=["POST"]),
    Route("/internal/take-probe", endpoint(take_probe), methods=["POST"]),
    Route("/internal/backup", endpoint(backup), methods=["POST"]),
    Route("/internal/sync", endpoint(sync), methods=["POST"]),
    Route("/internal/project", endpoint(project), methods=["POST"]),
    Route("/internal/viewer-link", viewer_link, methods=["POST"]),
    *knowledge.ROUTES,
]
