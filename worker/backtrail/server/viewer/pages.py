"""Rendering pages. Stored text is escaped, and the policy would stop a script that got through."""

import functools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from backtrail.base.rendezvous import ROOT
from backtrail.events.pauses import Pauses
from backtrail.memory.facade import Memory
from backtrail.model import IN_FORCE, KINDS, LEARNED_KINDS, TYPES
from backtrail.repo.scope import EVERY_PROJECT
from backtrail.server.viewer import formats

if TYPE_CHECKING:
    import jinja2

VIEWER = Path(ROOT) / "viewer"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# Why a session was told something, as its page says it.
REASONS = {
    "start": "The briefing at a session's start",
    "handover": "The handover after a compaction",
    "subagent": "A subagent's briefing",
    "prompt": "A hint on a prompt",
    "file": "A hint on a file",
    "parallel": "A warning of another session",
    "reminder": "A lesson's reminder",
    "new": "A lesson that was just learned",
    "hold": "An enforced lesson",
    "error": "A hint on an error",
}


@functools.cache
def _templates() -> "jinja2.Environment":
    import jinja2  # most workers never show a page

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(VIEWER / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(formats.FILTERS)
    templates.globals.update(KINDS=KINDS, LEARNED_KINDS=LEARNED_KINDS, TYPES=TYPES)
    templates.globals.update(IN_FORCE=IN_FORCE, EVERY_PROJECT=EVERY_PROJECT, address=address)
    templates.globals.update(REASONS=REASONS)
    return templates


@dataclass(frozen=True)
class Visit:
    memory: Memory
    path: str
    given: dict[str, str]  # from the query string, the form and the path

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        frame: dict[str, Any] = {
            "problems": self.memory.problems(),
            "paused": Pauses(self.memory.home).names(),
        }
        frame["to_review"] = [*self.memory.waiting(), *self.memory.hidden()]
        return HTMLResponse(
            render(template, visit=self, **frame | values),
            status,
            HEADERS,
        )

    def but(self, **changes: object) -> str:
        """Return this page's address, with some arguments changed."""
        return address(self.path, **{k: v for k, v in self.given.items() if k != "id"} | changes)


def address(path: str, /, **arguments: object) -> str:
    query = urlencode({name: value for name, value in arguments.items() if value})
    return f"{path}?{query}" if query else path


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def back_to(path: str, **arguments: object) -> Response:
    """Redirect after a change, so that reloading the page does not repeat it."""
    return RedirectResponse(address(path, **arguments), 303)


def route(path: str, respond: Callable[[Visit], Response], method: str = "GET") -> Route:
    return Route(path, _endpoint(respond), methods=[method])


def visit_of(request: Request, form: bytes = b"") -> Visit:
    fields = dict(parse_qsl(form.decode(errors="replace"), keep_blank_values=True))
    given = {**request.query_params, **fields, **request.path_params}
    return Visit(request.app.state.memory, request.scope["path"], given)


def error_page(request: Request, status: int, message: str) -> Response:
    """Render an error without asking anything of the store, which may be what failed."""
    frame = {"visit": visit_of(request), "problems": [], "paused": [], "to_review": []}
    html = render("error.html", heading=HTTPStatus(status).phrase, message=message, **frame)
    return HTMLResponse(html, status, HEADERS)


def _endpoint(respond: Callable[[Visit], Response]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(respond, visit_of(request, await request.body()))

    return endpoint
