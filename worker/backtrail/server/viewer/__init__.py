"""The viewer. Its templates, styles and scripts are in viewer/."""

from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from backtrail.server.viewer import (
    curating,
    feed,
    lessons,
    overview,
    projects,
    search,
    settings,
    status,
    work,
)
from backtrail.server.viewer.pages import VIEWER, error_page

_PLACES = (overview, lessons, work, feed, search, curating, projects, status, settings)
ROUTES = [
    *(route for place in _PLACES for route in place.ROUTES),
    Mount("/static", StaticFiles(directory=VIEWER / "static")),
]

__all__ = ["ROUTES", "error_page"]
