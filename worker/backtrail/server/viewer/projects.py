"""The projects, what is known of each, and the user's profile."""

from datetime import date, timedelta

from starlette.responses import Response

from backtrail.model import estimate_tokens
from backtrail.recall.page import MOST_UTF16_UNITS
from backtrail.repo.scope import Caller
from backtrail.server.viewer import charts
from backtrail.server.viewer.lessons import load_lessons
from backtrail.server.viewer.pages import Visit, route
from backtrail.server.viewer.threads import load_timelines

RANGES = {"30": "30 days", "180": "Half a year", "": "All"}
FEWEST_DAYS = 30


def every_project(visit: Visit) -> Response:
    return visit.page("projects.html", sizes=visit.memory.projects())


def project(visit: Visit) -> Response:
    found = visit.memory.project_named(visit.given.get("name", ""))
    today, chosen = visit.memory.clock.today(), visit.given.get("days", "")
    size = next(size for size in visit.memory.projects() if size["name"] == found.name)
    activity = visit.memory.views.activity(found)
    values = {
        "size": size,
        "roots": size["folders"],
        "activity": _activity(activity.records_by_day, today, chosen if chosen in RANGES else ""),
        "kinds": activity.kinds_of_work,
        "files": activity.busiest_files,
    }
    context = visit.memory.knowledge.briefing(Caller(), found)
    budget = visit.memory.settings.current.context_tokens
    return visit.page(
        "project.html",
        200,
        known=load_lessons(visit.memory, found),
        timelines=load_timelines(visit.memory, found),
        context=context,
        tokens=estimate_tokens(context),
        budget=budget,
        cap=MOST_UTF16_UNITS // 4,
        is_off=visit.memory.knowledge.is_switched_off(found),
        ranges=RANGES,
        **values,
    )


def _activity(by_day: dict[str, int], today: date, days: str) -> list[charts.Column]:
    if days:
        return charts.columns(today - timedelta(int(days) - 1), today, by_day)
    active = [date.fromisoformat(day) for day in by_day] or [today]
    first = min(*active, max(active) - timedelta(FEWEST_DAYS - 1))
    return charts.columns(first, max(active), by_day)


def profile(visit: Visit) -> Response:
    return visit.page("profile.html", known=load_lessons(visit.memory, None))


ROUTES = [route("/projects", every_project), route("/project", project), route("/profile", profile)]
