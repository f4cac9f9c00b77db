"""The Work and Sessions places: threads, the list of sessions, and a session's conversation."""

import sys

from starlette.responses import Response

from backtrail.base.errors import NotFound
from backtrail.model import parse_id
from backtrail.server.viewer.pages import PERSON, Visit, go_to, route

PAGE_SIZE = 20
TURNS_AT_ONCE = 15


def work(visit: Visit) -> Response:
    memory, offset = visit.memory, visit.number("offset")
    every = memory.knowledge.threads(PERSON, visit.project, sys.maxsize)
    tabs = {"all": every, "open": [thread for thread in every if thread.standing == "open"]}
    tab = "open" if visit.given.get("show") == "open" else "all"
    shown = [(one, memory.conversations.of_thread(one)) for one in tabs[tab][offset:][:PAGE_SIZE]]
    return visit.page("work.html", tabs=tabs, tab=tab, shown=shown, offset=offset, size=PAGE_SIZE)


def sessions(visit: Visit) -> Response:
    offset = visit.number("offset")
    found = visit.memory.conversations.latest(visit.project, PAGE_SIZE + 1, offset)
    today = visit.memory.clock.today()
    return visit.page("sessions.html", sessions=found, offset=offset, size=PAGE_SIZE, today=today)


def session(visit: Visit) -> Response:
    given, linked = visit.given["id"], visit.given.get("turn")
    if not given.isdecimal():
        raise NotFound(f"There is no session {given[:40]!r}.")
    before, after = visit.number("before"), visit.number("after", TURNS_AT_ONCE)
    linked_id = parse_id(linked) if linked else None
    found = visit.memory.conversations.read(int(given[:18]), linked_id, before, after)
    return visit.page(
        "session.html",
        scope=found.session.about.project,
        conversation=found,
        earlier=visit.but(before=before + TURNS_AT_ONCE),
        later=visit.but(after=after + TURNS_AT_ONCE),
    )


def turn(visit: Visit) -> Response:
    first = visit.memory.record(visit.id)
    if not first.session_id:
        return go_to(f"/m/{first.id}")
    return go_to(f"/session/{first.session_id}", turn=first.id)


def mark_wrong(visit: Visit) -> Response:
    ids, is_wrong = visit.ids("ids"), not visit.given.get("right")
    return visit.decide(
        ids,
        lambda: visit.memory.decide(PERSON, "wrong" if is_wrong else "right", ids),
        "No hint or reminder will cite this again." if is_wrong else "This may be told again.",
        f"/session/{visit.id}",
    )


ROUTES = [
    route("/work", work),
    route("/sessions", sessions),
    route("/session/{id}", session),
    route("/session/{id}/wrong", mark_wrong, "POST"),
    route("/turn/{id}", turn),
]
