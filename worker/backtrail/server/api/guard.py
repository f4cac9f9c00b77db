"""Who gets in: the holder of the token everywhere, and the owner's browser to the viewer."""

import hmac
import re
import secrets
import time
from dataclasses import dataclass, field

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from backtrail.base.files import write_file
from backtrail.base.home import Home
from backtrail.base.rendezvous import MOST_BYTES
from backtrail.base.system.peers import is_owners_socket, system_shows_owners

LINK_SECONDS = 86_400
COOKIE_SECONDS = 365 * 86_400
REQUEST_BYTES, HOOK_BYTES = 2 << 20, MOST_BYTES + (1 << 20)

# Any port is allowed, for the sake of `ssh -L`. Another name here means DNS rebinding.
_LOOPBACK = re.compile(r"(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?", re.I)
TOKEN_ONLY = ("/api/", "/internal/", "/hook", "/mcp")


@dataclass
class Traffic:
    """Whether anybody is using the worker."""

    open_requests: int = 0  # A viewer's live stream counts as one.
    last_request_at: float = field(default_factory=time.monotonic)


class Access:
    """The token, the viewer's cookie, and the one-time links that hand the cookie out."""

    def __init__(self, home: Home) -> None:
        self.token = _ensure_token(home)
        # Browsers send a cookie to every port of a host, so it must not be the token itself.
        self.cookie = hmac.new(self.token.encode(), b"viewer", "sha256").hexdigest()
        self.cookie_name = (
            "backtrail-" + hmac.new(self.token.encode(), b"name", "sha256").hexdigest()[:8]
        )
        self._keys: dict[str, float] = {}

    def is_token(self, authorization: str) -> bool:
        scheme, _, token = authorization.partition(" ")
        return scheme.lower() == "bearer" and _same(token.strip(), self.token)

    def is_cookie(self, value: str) -> bool:
        return _same(value, self.cookie)

    def viewer_address(self, port: int) -> str:
        return f"http://localhost:{port}" if system_shows_owners() else self.one_time_link(port)

    def one_time_link(self, port: int) -> str:
        now, key = time.monotonic(), secrets.token_urlsafe(16)
        self._keys = {old: until for old, until in self._keys.items() if until > now}
        self._keys[key] = now + LINK_SECONDS
        # The name `localhost` may lead to somebody else's listener on ::1.
        return f"http://127.0.0.1:{port}/?key={key}"

    def redeem(self, key: str) -> bool:
        return self._keys.pop(key, float("-inf")) > time.monotonic()


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def _ensure_token(home: Home) -> str:
    token = (
        home.token.read_text(encoding="utf-8", errors="replace").strip()
        if home.token.exists()
        else ""
    )
    if len(token) < 16 or not token.isascii() or not token.isprintable():
        write_file(home.token, token := secrets.token_hex(32))
    return token


class Guard:
    """Checks every request before any route sees it."""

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


class LongQueryProtocol(HttpToolsProtocol):
    """Accepts addresses over 64 KB, which httptools refuses and 7,300 Chinese letters fill."""

    def on_url(self, url: bytes) -> None:
        if len(self.url) <= 2 * REQUEST_BYTES:  # The guard refuses what is longer.
            super().on_url(url)

    def on_headers_complete(self) -> None:
        self.url, _, query = self.url.partition(b"?")
        super().on_headers_complete()
        self.scope["query_string"] = query
