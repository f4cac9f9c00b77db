"""The feed, its live stream, and a record's page."""

import asyncio
from collections.abc import AsyncIterator

from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from backtrail.model import parse_id
from backtrail.services import Services
from backtrail.status import problems
from backtrail.store import finding, records
from backtrail.store.finding import Filters
from backtrail.web.templates import VIEWER, page, render

PAGE_SIZE = 100
POLL_SECONDS = 0.3


def feed(request: Request) -> Response:
    services: Services = request.app.state.services
    with services.store.reading() as db:
        newest = records.get(db, [h.id for h in finding.by_time(db, Filters(), PAGE_SIZE)])
        change = records.last_change(db)
    return page("feed.html", records=newest, change=change, problems=problems(services))


def record(request: Request) -> Response:
    services: Services = request.app.state.services
    found = services.reader.record(parse_id(request.path_params["id"]))
    with services.store.reading() as db:
        sources = finding.by_ids(db, found.sources)
    return page("record.html", record=found, sources=sources)


async def stream(request: Request) -> Response:
    """A message's id is the store's change counter, so a client that reconnects misses nothing."""
    services: Services = request.app.state.services
    given = request.headers.get("last-event-id") or request.query_params.get("after", "")

    def since(change: int | None) -> tuple[int, str]:
        with services.store.reading() as db:
            if change is None:
                return records.last_change(db), ""
            changed = records.changed_since(db, change, PAGE_SIZE)
        if not changed:
            return change, ""
        return changed[-1].change, render("changes.html", records=changed[::-1])

    async def messages(change: int | None) -> AsyncIterator[ServerSentEvent]:
        while True:
            change, html = await run_in_threadpool(since, change)
            if html:
                yield ServerSentEvent(html, id=str(change))
            await asyncio.sleep(POLL_SECONDS)

    return EventSourceResponse(messages(int(given[:18]) if given.isdecimal() else None))


ROUTES = [
    Route("/", feed),
    Route("/m/{id}", record),
    Route("/stream", stream),
    Mount("/static", StaticFiles(directory=VIEWER / "static")),
]
