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
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from backtrail import triggers
from backtrail.base.errors import BadInput
from backtrail.base.rendezvous import ROOT
from backtrail.events.pauses import Pauses
from backtrail.memory.facade import Memory
from backtrail.model import IN_FORCE, KINDS, TYPES, Project, parse_id
from backtrail.repo.scope import Caller
from backtrail.server.viewer import charts, formats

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
PERSON = Caller(is_agent=False)  # Whoever is in the viewer is a person.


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
    templates.globals.update(KINDS=KINDS, TYPES=TYPES, IN_FORCE=IN_FORCE, triggers=triggers)
    templates.globals.update(address=address, top_of_scale=charts.top_of_scale)
    return templates


@dataclass(frozen=True)
class Visit:
    memory: Memory
    path: str
    given: dict[str, str]  # These come from the query string, the form and the path.
    host: str
    is_from_script: bool

    @property
    def project(self) -> Project | None:
        """The one that the sidebar's switcher has chosen, or None for all."""
        return self.memory.scope(PERSON, self.given.get("project")).project

    @property
    def id(self) -> int:
        return parse_id(self.given.get("id", ""))

    def ids(self, name: str) -> list[int]:
        return [parse_id(one) for one in self.given.get(name, "").split()]

    def number(self, name: str, default: int = 0) -> int:
        if not (text := self.given.get(name)):
            return default
        if not text.isdecimal() or len(text) > 9:
            raise BadInput(f"In this address, {name} must be a whole number, not {text[:40]!r}.")
        return int(text)

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        """Render a page beside the sidebar. `scope` names the project that it is about."""
        memory = self.memory
        sidebar = {
            "scope": self.given.get("project"),
            "choices": memory.views.choices(),
            "problems": memory.problems(),
            "paused": Pauses(memory.home).names(),
            "to_review": len(memory.waiting()) + len(memory.hidden()),
        }
        return fragment(template, status, visit=self, **sidebar | values)

    def answer(self, message: str, then: str, undo: str = "") -> Response:
        """Tell actions.js what a form has done. Anybody else is sent on to the page `then`."""
        if self.is_from_script:
            return JSONResponse({"message": message, "then": then, "undo": undo})
        return RedirectResponse(then, 303)

    def decide(
        self, ids: list[int], act: Callable[[], object], message: str, then: str
    ) -> Response:
        """Make a change to these records, and offer to take it back."""
        return self.answer(message, then, self.memory.undo.record(ids, act))

    def but(self, **changes: object) -> str:
        """Return this page's address, with some arguments changed."""
        return address(self.path, **{k: v for k, v in self.given.items() if k != "id"} | changes)


def address(path: str, /, **arguments: object) -> str:
    query = urlencode({name: value for name, value in arguments.items() if value})
    return f"{path}?{query}" if query else path


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def fragment(template: str, status: int = 200, **values: Any) -> Response:
    return HTMLResponse(render(template, **values), status, HEADERS)


def go_to(path: str, **arguments: object) -> Response:
    return RedirectResponse(address(path, **arguments), 303)


def route(path: str, respond: Callable[[Visit], Response], method: str = "GET") -> Route:
    return Route(path, _endpoint(respond), methods=[method])


def visit_of(request: Request, form: bytes = b"") -> Visit:
    fields = dict(parse_qsl(form.decode(errors="replace"), keep_blank_values=True))
    given = {**request.query_params, **fields, **request.path_params}
    host, is_from_script = request.url.hostname or "", "backtrail-script" in request.headers
    return Visit(request.app.state.memory, request.scope["path"], given, host, is_from_script)


def error_page(request: Request, status: int, message: str) -> Response:
    """Render an error without asking anything of the store, which may be what failed."""
    sidebar = dict[str, Any](scope=None, choices=None, problems=[], paused=[], to_review=0)
    heading, visit = HTTPStatus(status).phrase, visit_of(request)
    return fragment("error.html", status, visit=visit, heading=heading, message=message, **sidebar)


def _endpoint(respond: Callable[[Visit], Response]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(respond, visit_of(request, await request.body()))

    return endpoint
