"""The MCP tools, served by the worker at /mcp.

The `mcp` package costs tens of megabytes and a second, so it is loaded only for a client that
speaks HTTP itself. The relay has shaken hands already, and its calls are answered without it.
"""

import importlib
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from backtrail.base.json_values import mapping, string
from backtrail.edge.tools import RELAY_HEADER
from backtrail.launch import environment
from backtrail.server.mcp import resources, tools

INVALID_PARAMS = -32602


class _Endpoint:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if RELAY_HEADER in request.headers:
            await JSONResponse(await _relayed(request))(scope, receive, send)
        else:
            await run_in_threadpool(environment.complete)
            server = await run_in_threadpool(importlib.import_module, f"{__name__}.server")
            await server.serve(scope, receive, send)


async def _relayed(request: Request) -> dict[str, Any]:
    asked = await request.json()
    if asked.get("method") == "resources/read":
        try:
            uri = string(mapping(asked.get("params")).get("uri"))
            return {"result": await resources.read(request, uri)}
        except resources.Unreadable as error:
            return {"error": {"code": error.code, "message": str(error)}}
    match asked["params"]:
        case {"name": str(name), **rest} if isinstance(given := rest.get("arguments") or {}, dict):
            return {"result": await tools.call(request, name, given)}
    message = "A call needs a tool's name, and its arguments as an object."
    return {"error": {"code": INVALID_PARAMS, "message": message}}


ROUTES = [Route("/mcp", _Endpoint(), methods=["POST"])]
