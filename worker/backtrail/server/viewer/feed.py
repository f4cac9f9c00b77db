"""The pages that list cards: the feed with its live stream, a session, a turn and a file."""

import asyncio
import functools
import os
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace

from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from backtrail.base.errors import BadInput, NotFound
from backtrail.base.git import GitFailed
from backtrail.base.place import locate
from backtrail.memory.facade import Memory
from backtrail.model import parse_id
from backtrail.repo import git
from backtrail.repo.freshness import FreshnessChecker
from backtrail.repo.scope import Caller
from backtrail.search.dates import period
from backtrail.search.requests import Arguments, SearchRequest
from backtrail.server.viewer.cards import cursor_at, is_by_turn, load_card, load_page
from backtrail.server.viewer.ledger import load_ledger
from backtrail.server.viewer.pages import HEADERS, Visit, render, route, visit_of
from backtrail.store import (
    erasing,
    projects,
    record_lists,
    records,
    sessions,
)
from backtrail.store.filters import Filters

POLL_SECONDS = 0.5
# Past this, as after an import, a page is better loaded again than patched.
MOST_CHANGES = 2_000
MOST_CARDS = 200

_rendering = threading.Lock()


class FeedRequest(Arguments):
    project: str | None = None
    type: str | None = None
    agent: str | None = None
    author: str | None = None
    path: str | None = None
    day: str | None = None  # the list begins with that day's last card
    cursor: str = ""
    after: int | None = None
    key: str = ""  # a link that was used before, by somebody who is in anyway


def _filters(visit: Visit) -> tuple[FeedRequest, Filters]:
    request = FeedRequest.parse(visit.given)
    scope = visit.memory.scope(Caller(), request.project)
    filters = SearchRequest(type=request.type, file=request.path).filters(
        scope.project_id, None, None, visit.memory.clock.now()
    )
    # What is known about a file belongs on its page.
    events_only = not request.path
    return request, replace(
        filters, agent=request.agent, author=request.author, events_only=events_only
    )


def feed(visit: Visit) -> Response:
    request, filters = _filters(visit)
    cursor = request.cursor
    if request.day and not cursor:
        cursor = cursor_at(period("The day", request.day, visit.memory.clock.now())[1])
    with visit.memory.reading() as db:
        values = {
            "listed": load_page(db, filters, cursor),
            "is_live": not cursor,
            "change": records.last_change(db),
            "projects": projects.names(db),
            "agents": sessions.agents(db),
            "authors": record_lists.authors(db),
        }
    return visit.page("feed.html", 200, request=request, **values)


def file(visit: Visit) -> Response:
    request, filters = _filters(visit)
    if not request.path:
        raise BadInput("Name a file, as in /file?path=src/app.py.")
    with visit.memory.reading() as db:
        roots = [
            c.root for c in projects.checkouts(db) if filters.project_id in (None, c.project.id)
        ]
        filters = replace(filters, former_files=_former_paths(roots, request.path))
        listed = load_page(db, filters, request.cursor)
    return visit.page("file.html", request=request, listed=listed, former=filters.former_files)


def _former_paths(roots: list[str], path: str) -> tuple[str, ...]:
    with suppress(GitFailed):  # the page still has what was done under this name
        for root in (root for root in roots if os.path.isfile(os.path.join(root, path))):
            return tuple(git.former_paths(locate(root), path))
    return ()


def session(visit: Visit) -> Response:
    given = visit.given["id"]
    with visit.memory.reading() as db:
        if not (found := sessions.described(db, int(given[:18]) if given.isdecimal() else 0)):
            raise NotFound(f"There is no session {given[:40]!r}.")
        filters, cursor = Filters(session_id=found["id"]), visit.given.get("cursor", "")
        has_earlier = False
        if (wanted := visit.given.get("turn")) and not cursor:
            for first in record_lists.first_of_its_turn(db, parse_id(wanted)):
                cursor = cursor_at(first.at, first.id - 1)
                has_earlier = bool(record_lists.page(db, filters, (first.at, first.id), 1, True))
        listed = load_page(db, filters, cursor, oldest_first=True)
        ledger = load_ledger(db, found["id"])
    return visit.page(
        "session.html", session=found, listed=listed, ledger=ledger, has_earlier=has_earlier
    )


def turn(visit: Visit) -> Response:
    first = visit.memory.record(parse_id(visit.given["id"]))
    with visit.memory.reading() as db:
        card = load_card(FreshnessChecker(db), first, by_turn=True, calls=10_000)
    return visit.page("turn.html", card=card)


async def stream(request: Request) -> Response:
    """A message's id is the store's change counter, so a client that reconnects misses nothing."""
    visit = visit_of(request)
    asked, filters = await run_in_threadpool(_filters, visit)
    resumed, memory = request.headers.get("last-event-id", ""), visit.memory

    def news(seen: int | None) -> tuple[int, str]:
        with memory.reading() as db:
            latest = records.last_change(db)
        if seen is None or seen == latest:
            return latest, ""
        with _rendering:
            return latest, _changes(memory, filters, seen, latest)

    async def messages(seen: int | None) -> AsyncIterator[ServerSentEvent]:
        yield ServerSentEvent(comment="connected")
        while True:
            seen, html = await run_in_threadpool(news, seen)
            if html:
                yield ServerSentEvent(html, id=str(seen))
            # On the same beat, all tabs ask the same question, which is answered once.
            await asyncio.sleep(POLL_SECONDS - asyncio.get_running_loop().time() % POLL_SECONDS)

    seen = int(resumed[:18]) if resumed.isdecimal() else asked.after
    return EventSourceResponse(messages(seen), headers=HEADERS)


@functools.lru_cache(8)
def _changes(memory: Memory, filters: Filters, seen: int, latest: int) -> str:
    by_turn = is_by_turn(filters)
    with memory.reading() as db:
        is_near = 0 < latest - seen <= MOST_CHANGES and seen >= erasing.last_removal(db)
        ids = record_lists.changed_since(db, seen, filters, by_turn) if is_near else []
        if not is_near or len(ids) > MOST_CARDS:
            return render("changes.html", cards=None)
        checker = FreshnessChecker(db)
        cards = [load_card(checker, first, by_turn) for first in records.get(db, ids)]
    return render("changes.html", cards=cards) if cards else ""


ROUTES = [
    route("/", feed),
    route("/file", file),
    route("/session/{id}", session),
    route("/turn/{id}", turn),
    Route("/stream", stream),
]
