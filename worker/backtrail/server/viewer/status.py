"""How the worker is doing, and the buttons that mend or pause it."""

from datetime import timedelta

from starlette.responses import Response

from backtrail.events.pauses import Pauses
from backtrail.server.viewer import charts
from backtrail.server.viewer.pages import Visit, back_to, route
from backtrail.store import batches, projects, statistics

DAYS = 30


def status(visit: Visit) -> Response:
    today, current = visit.memory.clock.today(), visit.memory.status()
    first = today - timedelta(DAYS - 1)
    with visit.memory.reading() as db:
        values = {
            "spending": charts.columns(first, today, statistics.tokens_by_day(db, str(first))),
            "troubled": batches.troubled(db, 50),
            "is_endless": visit.memory.settings.current.channel == "beta",
            "projects": projects.names(db),
        }
    return visit.page("status.html", 200, report=current, problems=current["problems"], **values)


def retry(visit: Visit) -> Response:
    visit.memory.retry_failed()
    return back_to("/status")


def reindex(visit: Visit) -> Response:
    visit.memory.reindex()
    return back_to("/status")


def sync(visit: Visit) -> Response:
    visit.memory.sync_soon()
    return back_to("/status")


def pause(visit: Visit) -> Response:
    visit.memory.pause(visit.given.get("project") or Pauses.EVERYTHING)
    return back_to("/status")


def resume(visit: Visit) -> Response:
    visit.memory.resume(visit.given.get("project") or Pauses.EVERYTHING)
    return back_to("/status")


ROUTES = [
    route("/status", status),
    *(route(f"/status/{f.__name__}", f, "POST") for f in (retry, reindex, sync, pause, resume)),
]
