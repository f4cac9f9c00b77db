"""The viewer."""

from backtrail.web.pages import ROUTES
from backtrail.web.templates import error_page

__all__ = ["ROUTES", "error_page"]
