"""The projects, what is known of each, and the user's profile."""

from datetime import date, datetime

from starlette.responses import Response

from backtrail.model import estimate_tokens
from backtrail.repo.scope import Caller
from backtrail.server.viewer import charts
from backtrail.server.viewer.lessons import load_lessons
from backtrail.server.viewer.pages import Visit, route
from backtrail.server.viewer.threads import load_timelines
from backtrail.store import projects, statistics

DAYS = 60


def every_project(visit: Visit) -> Response:
    with visit.memory.reading() as db:
        sizes = statistics.project_sizes(db)
    return visit.page("projects.html", sizes=sizes)


def project(visit: Visit) -> Response:
    found = visit.memory.project_named(visit.given.get("name", ""))
    budget = visit.memory.settings.current.context_tokens
    with visit.memory.reading() as db:
        size = next(size for size in statistics.project_sizes(db) if size.name == found.name)
        days = charts.days_until(
            date.fromtimestamp(size.last_at) if size.last_at else visit.memory.clock.today(), DAYS
        )
        since = datetime.fromisoformat(days[0]).timestamp()
        values = {
            "size": size,
            "roots": [c.root for c in projects.checkouts(db) if c.project == found],
            "activity": charts.series(days, statistics.records_by_day(db, found.id, since)),
            "kinds": statistics.kinds_of_work(db, found.id),
            "files": statistics.busiest_files(db, found.id, 10),
        }
    context = visit.memory.knowledge.briefing(Caller(), found)
    return visit.page(
        "project.html",
        200,
        known=load_lessons(visit.memory, found),
        timelines=load_timelines(visit.memory, found),
        context=context,
        tokens=estimate_tokens(context),
        budget=budget,
        **values,
    )


def profile(visit: Visit) -> Response:
    return visit.page("profile.html", known=load_lessons(visit.memory, None))


ROUTES = [route("/projects", every_project), route("/project", project), route("/profile", profile)]
