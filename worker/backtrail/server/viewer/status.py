"""How the worker is doing, and the buttons that mend or pause it."""

from datetime import timedelta

from starlette.responses import Response

from backtrail.events.pauses import Pauses
from backtrail.server.viewer import charts
from backtrail.server.viewer.pages import Visit, route

DAYS = 30


def status(visit: Visit) -> Response:
    today, current = visit.memory.clock.today(), visit.memory.status()
    first = today - timedelta(DAYS - 1)
    tokens_by_day, troubled = visit.memory.views.model_use(since=first)
    return visit.page(
        "status.html",
        report=current,
        problems=current["problems"],
        spending=charts.columns(first, today, tokens_by_day),
        troubled=troubled,
        is_endless=visit.memory.settings.current.channel == "beta",
    )


def retry(visit: Visit) -> Response:
    visit.memory.background.retry_failed()
    return visit.answer("The model will be asked again.", "/status")


def reindex(visit: Visit) -> Response:
    visit.memory.background.reindex()
    return visit.answer("The index is being rebuilt.", "/status")


def sync(visit: Visit) -> Response:
    visit.memory.background.sync_soon()
    return visit.answer("Syncing has begun.", "/status")


def pause(visit: Visit) -> Response:
    visit.memory.pause(visit.given.get("project") or Pauses.EVERYTHING)
    return visit.answer("Recording is paused.", "/status")


def resume(visit: Visit) -> Response:
    visit.memory.resume(visit.given.get("project") or Pauses.EVERYTHING)
    return visit.answer("Recording has resumed.", "/status")


ROUTES = [
    route("/status", status),
    *(route(f"/status/{f.__name__}", f, "POST") for f in (retry, reindex, sync, pause, resume)),
]
