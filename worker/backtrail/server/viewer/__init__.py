"""The viewer. Its templates, styles and scripts are in viewer/."""

from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from backtrail.server.viewer import curating, feed, projects, search, settings, status
from backtrail.server.viewer.pages import VIEWER, error_page

ROUTES = [
    *(
        route
        for page in (feed, search, curating, projects, status, settings)
        for route in page.ROUTES
    ),
    Mount("/static", StaticFiles(directory=VIEWER / "static")),
]

__all__ = ["ROUTES", "error_page"]
