"""The Live place with its stream, and the pages of a file and of a record."""

import asyncio
import functools
import sys
import threading
from collections.abc import AsyncIterator

from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from backtrail.base.errors import BadInput
from backtrail.memory.facade import Memory
from backtrail.memory.feed import FeedRequest, Watch
from backtrail.server.viewer.lessons import load_lesson
from backtrail.server.viewer.pages import HEADERS, PERSON, Visit, render, route, visit_of

POLL_SECONDS = 0.5

_rendering = threading.Lock()


def live(visit: Visit) -> Response:
    return _cards(visit, "live.html", FeedRequest.parse(visit.given))


def file(visit: Visit) -> Response:
    request = FeedRequest.parse(visit.given)
    if not request.path:
        raise BadInput("Name a file, as in /file?path=src/app.py.")
    return _cards(visit, "file.html", request)


def _cards(visit: Visit, template: str, request: FeedRequest) -> Response:
    listed, today = visit.memory.feed.page(request), visit.memory.clock.today()
    return visit.page(template, request=request, listed=listed, today=today)


def record(visit: Visit) -> Response:
    memory = visit.memory
    found = memory.record(visit.id)
    if found.kind == "thread" and found.standing == "open" and found.project:
        # A merge closes a thread without changing its record.
        settled = memory.knowledge.threads(PERSON, memory.project_named(found.project), sys.maxsize)
        found.standing = next((one.standing for one in settled if one.id == found.id), "closed")
    is_lesson = found.kind == "lesson" or (found.kind == "note" and found.standing)
    return visit.page(
        "record.html",
        scope=found.project,
        record=found,
        related=memory.views.related(found),
        lesson=load_lesson(memory, found) if is_lesson else None,
        parts=memory.conversations.of_thread(found) if found.kind == "thread" else [],
    )


async def stream(request: Request) -> Response:
    """Send the cards that change.

    A message's id is the store's change counter, so a client that reconnects misses nothing.
    """
    visit = visit_of(request)
    memory, asked = visit.memory, FeedRequest.parse(visit.given)
    watch = await run_in_threadpool(memory.feed.watch, asked)

    def news(seen: int | None) -> tuple[int, str]:
        latest = memory.feed.last_change()
        if seen is None or seen == latest:
            return latest, ""
        with _rendering:
            return latest, _changes(memory, watch, seen, latest)

    async def messages(seen: int | None) -> AsyncIterator[ServerSentEvent]:
        yield ServerSentEvent(comment="connected")
        while True:
            seen, html = await run_in_threadpool(news, seen)
            if html:
                yield ServerSentEvent(html, id=str(seen))
            # On the same beat, all tabs ask the same question, which is answered once.
            await asyncio.sleep(POLL_SECONDS - asyncio.get_running_loop().time() % POLL_SECONDS)

    resumed = request.headers.get("last-event-id", "")
    seen = int(resumed[:18]) if resumed.isdecimal() else asked.after
    return EventSourceResponse(messages(seen), headers=HEADERS)


@functools.lru_cache(8)
def _changes(memory: Memory, watch: Watch, seen: int, latest: int) -> str:
    """Render the cards that changed. `latest` is only a part of the cache's key."""
    cards = memory.feed.changed_cards(watch, seen)
    return "" if cards == [] else render("changes.html", cards=cards, today=memory.clock.today())


ROUTES = [
    route("/live", live),
    route("/file", file),
    route("/m/{id}", record),
    Route("/stream", stream),
]
