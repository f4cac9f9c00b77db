"""Turns a plain function into a route: arguments in, JSON or text out, errors as sentences."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote_to_bytes

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from backtrail.base.errors import BadInput, NotFound
from backtrail.base.system.paths import is_absolute
from backtrail.memory.facade import Memory
from backtrail.privacy.redact import storable
from backtrail.repo.scope import Caller


@dataclass(frozen=True)
class Query:
    memory: Memory
    caller: Caller
    arguments: dict[str, Any]


class Endpoint(Route):
    def __init__(self, path: str, function: Callable[[Query], Any], method: str = "GET") -> None:
        super().__init__(path, self._respond, methods=[method])
        self._function = function

    def answer(self, query: Query, wants_text: bool) -> Response:
        """Call the function. Whoever wants text gets its result's `to_text`, if it has one."""
        result = self._function(query)
        if wants_text and hasattr(result, "to_text"):
            result = result.to_text()
        if isinstance(result, str):
            return PlainTextResponse(storable(result))
        return JSONResponse(result.to_json() if hasattr(result, "to_json") else result)

    async def _respond(self, request: Request) -> Response:
        query = Query(request.app.state.memory, caller_of(request), await _arguments(request))
        wants_text = request.headers.get("accept") == "text/plain"
        return await run_in_threadpool(self.answer, query, wants_text)


def caller_of(request: Request) -> Caller:
    """Read who is asking from the headers that `launch.client.caller_headers` writes."""
    folder = os.fsdecode(unquote_to_bytes(request.headers.get("backtrail-folder", "")))
    is_usable = is_absolute(folder) and "\0" not in folder
    return Caller(folder if is_usable else None, request.headers.get("backtrail-origin") != "user")


def explain(memory: Memory, error: Exception) -> tuple[int, str]:
    """Return the HTTP status for an error, and a sentence for whoever asked."""
    if isinstance(error, HTTPException):
        return error.status_code, f"{error.detail}."
    if isinstance(error, BadInput):
        return 404 if isinstance(error, NotFound) else 400, storable(str(error))
    if reason := memory.explain(error):
        return 503, storable(reason)
    return 500, f"Backtrail failed with {type(error).__name__}; see {memory.home.logs}."


async def _arguments(request: Request) -> dict[str, Any]:
    query = request.query_params
    given: dict[str, Any] = {name: ",".join(query.getlist(name)) for name in query}
    if request.method == "POST":
        try:
            body = json.loads(await request.body() or "{}")
        except (ValueError, RecursionError):
            raise BadInput("The request's body is not valid JSON.") from None
        if not isinstance(body, dict):
            raise BadInput("The request's body must be a JSON object.")
        given |= body
    return given | request.path_params
