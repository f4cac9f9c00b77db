"""The checks in front of every route."""

import re
import time

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from backtrail.base.rendezvous import MOST_BYTES
from backtrail.base.system.peers import is_owners_socket
from backtrail.server.api.access import Access
from backtrail.server.traffic import Traffic

COOKIE_SECONDS = 365 * 86_400
REQUEST_BYTES, HOOK_BYTES = 2 << 20, MOST_BYTES + (1 << 20)

# With any port, for the sake of `ssh -L`. Another name here means DNS rebinding.
_LOOPBACK = re.compile(r"(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?", re.I)
TOKEN_ONLY = ("/api/", "/internal/", "/hook", "/mcp")


class Guard:
    def __init__(self, app: ASGIApp, traffic: Traffic, access: Access) -> None:
        self._app, self._traffic, self._access = app, traffic, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        if answer := await self._intercept(Request(scope)):
            await answer(scope, receive, send)
            return
        self._traffic.open_requests += 1
        try:
            await self._app(scope, receive, send)
        finally:
            self._traffic.open_requests -= 1
            self._traffic.last_request_at = time.monotonic()

    async def _intercept(self, request: Request) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return JSONResponse({"error": "The Host must be localhost or 127.0.0.1."}, 403)
        if _is_from_another_site(request, host):
            return JSONResponse({"error": "Requests from other sites are refused."}, 403)
        limit = HOOK_BYTES if path == "/hook" else REQUEST_BYTES
        if int(headers.get("content-length", 0)) + len(request.scope["query_string"]) > limit:
            return JSONResponse({"error": f"The request is larger than {limit >> 20} MB."}, 413)
        if path == "/health" or self._access.is_token(headers.get("authorization", "")):
            return None
        if path.startswith(TOKEN_ONLY):
            message = "Send Authorization: Bearer, with the contents of the file named token."
            return JSONResponse({"error": message}, 401, {"WWW-Authenticate": "Bearer"})
        return await self._intercept_browser(request)

    async def _intercept_browser(self, request: Request) -> Response | None:
        access, scope = self._access, request.scope
        if request.method not in ("GET", "HEAD") and "origin" not in request.headers:
            return PlainTextResponse("A change must come from the viewer's own pages.\n", 403)
        if access.redeem(request.query_params.get("key", "")):
            welcome = RedirectResponse("/", 303)
            welcome.set_cookie(access.cookie_name, access.cookie, COOKIE_SECONDS, httponly=True)
            return welcome
        if access.is_cookie(request.cookies.get(access.cookie_name, "")):
            return None
        # A wrong token is not excused by who sent it.
        is_anonymous = "authorization" not in request.headers
        if is_anonymous and await run_in_threadpool(
            is_owners_socket, scope["client"], scope["server"]
        ):
            return None
        return PlainTextResponse("This viewer is private. Run `backtrail open` to get in.\n", 401)


def _is_from_another_site(request: Request, host: str) -> bool:
    headers = request.headers
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return True
    # An image or script tag sends no Origin. Following a link to the viewer is harmless.
    is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
