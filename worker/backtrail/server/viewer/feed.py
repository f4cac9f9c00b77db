"""The pages of the feed with its live stream, and of a file, a session, a turn and a record."""

import asyncio
import functools
import threading
from collections.abc import AsyncIterator

from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from backtrail.base.errors import BadInput, NotFound
from backtrail.memory.facade import Memory
from backtrail.memory.feed import FeedRequest, Watch
from backtrail.model import parse_id
from backtrail.server.viewer.lessons import is_lesson, load_lesson
from backtrail.server.viewer.pages import HEADERS, Visit, render, route, visit_of
from backtrail.server.viewer.threads import load_thread

POLL_SECONDS = 0.5
MOST_EVIDENCE = 200

_rendering = threading.Lock()


def feed(visit: Visit) -> Response:
    request = FeedRequest.parse(visit.given)
    listed = visit.memory.feed.page(request)
    choices = visit.memory.views.choices()
    return visit.page(
        "feed.html",
        request=request,
        listed=listed,
        is_live=not (request.cursor or request.day),
        change=listed.change,
        projects=choices.projects,
        agents=choices.agents,
        authors=choices.authors,
    )


def file(visit: Visit) -> Response:
    request = FeedRequest.parse(visit.given)
    if not request.path:
        raise BadInput("Name a file, as in /file?path=src/app.py.")
    listed = visit.memory.feed.page(request)
    return visit.page("file.html", request=request, listed=listed, former=listed.former_paths)


def session(visit: Visit) -> Response:
    given, turn = visit.given["id"], visit.given.get("turn")
    if not given.isdecimal():
        raise NotFound(f"There is no session {given[:40]!r}.")
    found, ledger = visit.memory.views.session(int(given[:18]))
    listed = visit.memory.feed.session_page(
        found["id"], visit.given.get("cursor", ""), parse_id(turn) if turn else None
    )
    return visit.page(
        "session.html", session=found, listed=listed, ledger=ledger, has_earlier=listed.has_earlier
    )


def turn(visit: Visit) -> Response:
    first = visit.memory.record(parse_id(visit.given["id"]))
    return visit.page("turn.html", card=visit.memory.feed.whole_turn(first))


def record(visit: Visit) -> Response:
    memory = visit.memory
    found = memory.record(parse_id(visit.given["id"]))
    return visit.page(
        "record.html",
        record=found,
        related=memory.views.related(found),
        lesson=load_lesson(memory, found, MOST_EVIDENCE) if is_lesson(found) else None,
        thread=load_thread(memory, found) if found.kind == "thread" else None,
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
    return "" if cards == [] else render("changes.html", cards=cards)


ROUTES = [
    route("/", feed),
    route("/file", file),
    route("/session/{id}", session),
    route("/turn/{id}", turn),
    route("/m/{id}", record),
    Route("/stream", stream),
]
