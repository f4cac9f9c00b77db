"""Routes for our own CLI. They may change with any release."""

import time
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from backtrail.events import spool
from backtrail.memory import status
from backtrail.memory.parts import Parts
from backtrail.search.requests import SearchRequest
from backtrail.server.api.endpoint import Call, endpoint
from backtrail.store import batches, erasing, records
from backtrail.sync.outcome import Outcome


def flush(call: Call) -> dict[str, Any]:
    """Returns when the work is done, or as soon as it is plain that it will not be in time."""
    services, deadline = call.services, time.time() + float(call.arguments["timeout"])
    services.intake.drain()
    services.distiller.hurry(failed_too=bool(call.arguments.get("retry")))
    while time.time() < deadline and not _has_distilled(services, deadline):
        time.sleep(0.02)
    services.upkeep.hurry()
    while time.time() < deadline and not services.upkeep.is_idle:
        time.sleep(0.02)
    services.vectors.need()
    while time.time() < deadline and not services.vectors.is_settled:
        time.sleep(0.02)
    return status.status(services)


def _has_distilled(services: Parts, deadline: float) -> bool:
    if not services.distiller.is_idle:
        return False
    with services.store.reading() as db:
        is_waiting = batches.pending(db) or spool.waiting(services.home)
        return not is_waiting or (batches.next_retry(db) or 0) > deadline


def reindex(call: Call) -> dict[str, Any]:
    call.services.vectors.rebuild()
    return status.status(call.services)


def project(call: Call) -> dict[str, Any]:
    name, roots = call.services.scopes.with_roots(call.arguments["name"])
    return {"name": name, "roots": roots}


def backup(call: Call) -> dict[str, Any]:
    return {"path": str(call.services.scrubber.back_up(by_hand=True))}


def sync(call: Call) -> Outcome:
    return call.services.syncer.sync(call.caller, call.arguments.get("agreed", ()))


def try_provider(call: Call) -> dict[str, Any]:
    return {"error": call.services.distiller.try_provider()}


def take_probe(call: Call) -> dict[str, Any]:
    """Search for the doctor's event, and remove it with the scratch project that it made."""
    word = call.arguments["word"]
    request = SearchRequest(query=word, type="prompt", orderBy="date_desc", project="*")
    found = [
        h
        for h in call.services.reader.search(call.caller, request).answer.results
        if h.session == word
    ]
    with call.services.store.writing() as db:
        for probe in found:
            records.delete(db, [probe.id])
            erasing.drop_if_empty(db, None, word)
            if (probe.project or "").startswith("backtrail-doctor-"):
                erasing.drop_if_empty(db, probe.project_id, None)
    call.services.projects.reconsider()
    return {"found": bool(found)}


async def viewer_link(request: Request) -> Response:
    state = request.app.state
    return JSONResponse({"url": state.access.one_time_link(state.services.port)})


ROUTES = [
    Route("/internal/status", endpoint(lambda call: status.status(call.services))),
    Route("/internal/flush", endpoint(flush), methods=["POST"]),
    Route("/internal/reindex", endpoint(reindex), methods=["POST"]),
    Route("/internal/try-provider", endpoint(try_provider), methods=["POST"]),
    Route("/internal/take-probe", endpoint(take_probe), methods=["POST"]),
    Route("/internal/backup", endpoint(backup), methods=["POST"]),
    Route("/internal/sync", endpoint(sync), methods=["POST"]),
    Route("/internal/project", endpoint(project), methods=["POST"]),
    Route("/internal/viewer-link", viewer_link, methods=["POST"]),
]
