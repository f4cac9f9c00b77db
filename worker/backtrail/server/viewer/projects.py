"""The list of projects, and each one's activity, name and merging."""

from datetime import date, timedelta

from starlette.responses import Response

from backtrail.server.viewer import charts
from backtrail.server.viewer.pages import Visit, address, route

RANGES = {"30": "30 days", "180": "Half a year", "": "All"}
FEWEST_DAYS = 30


def every_project(visit: Visit) -> Response:
    return visit.page("projects.html", sizes=visit.memory.projects())


def project(visit: Visit) -> Response:
    found = visit.memory.project_named(visit.given.get("name", ""))
    today, chosen = visit.memory.clock.today(), visit.given.get("days", "")
    size = next(size for size in visit.memory.projects() if size["name"] == found.name)
    activity = visit.memory.views.activity(found)
    return visit.page(
        "project.html",
        scope=found.name,
        size=size,
        ranges=RANGES,
        days=_activity(activity.records_by_day, today, chosen if chosen in RANGES else ""),
        kinds=activity.kinds_of_work,
        files=activity.busiest_files,
    )


def _activity(by_day: dict[str, int], today: date, days: str) -> list[charts.Column]:
    if days:
        return charts.columns(today - timedelta(int(days) - 1), today, by_day)
    active = [date.fromisoformat(day) for day in by_day] or [today]
    first = min(*active, max(active) - timedelta(FEWEST_DAYS - 1))
    return charts.columns(first, max(active), by_day)


def rename(visit: Visit) -> Response:
    found = visit.memory.project_named(visit.given.get("name", ""))
    if (new_name := visit.given.get("to", "").strip()) == found.name:
        return visit.answer("Nothing was changed.", address("/project", name=found.name))
    return visit.answer(visit.memory.rename_project(found.name, new_name), "/projects")


def merge(visit: Visit) -> Response:
    name, into = visit.given.get("name", ""), visit.given.get("into", "")
    return visit.answer(visit.memory.merge_projects(name, into), address("/project", name=into))


ROUTES = [
    route("/projects", every_project),
    route("/project", project),
    route("/project/rename", rename, "POST"),
    route("/project/merge", merge, "POST"),
]
