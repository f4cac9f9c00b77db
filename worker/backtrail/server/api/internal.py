"""Routes for our own hooks and commands. They may change with any release."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from backtrail.curate.forget_plan import ForgetRequest, Forgotten
from backtrail.curate.forgetting import HIDDEN_SECONDS
from backtrail.curate.notes import NoteRequest
from backtrail.memory.facade import Memory
from backtrail.model import Record, parse_id
from backtrail.server.api import knowledge
from backtrail.server.api.endpoint import Endpoint, Query
from backtrail.sync.outcome import Outcome

# Hooks have their own threads, so that no number of searches keeps one waiting.
_THREADS = ThreadPoolExecutor(4, "hook")


async def hook(request: Request) -> Response:
    """Answer a hook. Any status but 200 sends it to the spool."""
    memory: Memory = request.app.state.memory
    body = await request.body()
    if not memory.make_way_for_a_hook():
        return Response(status_code=503)
    loop = asyncio.get_running_loop()
    return Response(await loop.run_in_executor(_THREADS, memory.answer_hook, body))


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


def viewer_link(query: Query) -> dict[str, Any]:
    assert query.memory.viewer_link
    return {"url": query.memory.viewer_link()}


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


def projects(query: Query) -> list[dict[str, Any]]:
    return query.memory.projects()


def pause(query: Query) -> None:
    query.memory.pause(query.arguments["name"])


def rename(query: Query) -> str:
    return query.memory.rename_project(query.arguments["name"], query.arguments["new_name"])


def merge(query: Query) -> str:
    return query.memory.merge_projects(query.arguments["name"], query.arguments["into"])


_POSTED: dict[str, Callable[[Query], Any]] = {
    "/internal/viewer-link": viewer_link,
    "/internal/flush": flush,
    "/internal/reindex": reindex,
    "/internal/try-provider": try_provider,
    "/internal/take-probe": take_probe,
    "/internal/backup": backup,
    "/internal/sync": sync,
    "/internal/remember": remember,
    "/internal/pin": pin,
    "/internal/forget": forget,
    "/internal/review": review,
    "/internal/project": project,
    "/internal/projects": projects,
    "/internal/pause": pause,
    "/internal/rename": rename,
    "/internal/merge": merge,
}
ROUTES = [
    Route("/hook", hook, methods=["POST"]),
    Endpoint("/internal/status", status),
    *(Endpoint(path, function, "POST") for path, function in _POSTED.items()),
    *knowledge.ROUTES,
]
