"""The MCP tools, served by the worker at /mcp."""

import functools
import importlib
from types import ModuleType

from starlette.concurrency import run_in_threadpool
from starlette.routing import Route
from starlette.types import Receive, Scope, Send


@functools.cache
def load() -> ModuleType:
    """The `mcp` package takes longer to import than the rest of the worker, so hooks go first."""
    return importlib.import_module(f"{__name__}.server")


class _Endpoint:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        server = await run_in_threadpool(load)
        await server.serve(scope["app"].state.memory, scope, receive, send)


ROUTES = [Route("/mcp", _Endpoint(), methods=["POST"])]
