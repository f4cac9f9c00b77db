"""Wires the worker together, and runs it."""

import logging
import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.launch.inherited import inherited_environment
from backtrail.memory.parts import Parts
from backtrail.server import mcp, viewer
from backtrail.server.api import curating, hook, internal, projects, public
from backtrail.server.api.access import Access
from backtrail.server.api.endpoint import explain
from backtrail.server.api.guard import HOOK_BYTES, TOKEN_ONLY, Guard
from backtrail.server.api.protocol import LongQueryProtocol
from backtrail.server.daemon import presence
from backtrail.server.daemon.housekeeper import Housekeeper
from backtrail.server.daemon.logs import start_logging
from backtrail.settings import SettingsFile, environment_overrides
from backtrail.store.file import driver

log = logging.getLogger("backtrail")

# A hook's thread asks for the interpreter anew after each SQL statement. With Python's default, a
# busy background thread would keep it waiting 5 ms each time.
SWITCH_SECONDS = 0.0002


def create_app(services: Parts, access: Access) -> Guard:
    def failure(request: Request, error: Exception) -> Response:
        status, message = explain(services, error)
        if not request.scope["path"].startswith(TOKEN_ONLY):
            return viewer.error_page(request, status, message)
        return JSONResponse({"error": message}, status)

    app = Starlette(
        routes=[
            *hook.ROUTES,
            *public.ROUTES,
            *internal.ROUTES,
            *curating.ROUTES,
            *projects.ROUTES,
            *mcp.ROUTES,
            *viewer.ROUTES,
        ],
        max_body_size=HOOK_BYTES,  # for a body that does not declare its length
        exception_handlers=dict.fromkeys((HTTPException, BacktrailError, Exception), failure),
    )
    app.state.services, app.state.access = services, access
    return Guard(app, services, access)


class Worker(uvicorn.Server):
    def __init__(self, services: Parts, on_ready: Callable[[int], None], stays: bool) -> None:
        self._services, self._on_ready, self._stays = services, on_ready, stays
        self._access, self._notice = Access(services.home), presence.Notice(services.home)
        self.starts_again = False
        config = uvicorn.Config(
            create_app(services, self._access),
            http=LongQueryProtocol,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,  # the viewer goes by who owns the connecting socket
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        services = self._services
        self._notice.post(services.port, services.version)
        services.distiller.start()
        services.vectors.start()
        services.upkeep.start()
        services.syncer.start()
        Housekeeper(services, self._access.token, self._stays, self._leave).start()
        log.info("Version %s is serving on port %s", services.version, services.port)
        self._on_ready(services.port)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._notice.withdraw()  # before the port is free for a stranger to take
        await super().shutdown(sockets)
        self._services.vectors.shut_down()
        self._services.store.checkpoint()

    def _leave(self, start_again: bool) -> None:
        if not self.should_exit:
            self.starts_again, self.should_exit = start_again, True


def serve(on_ready: Callable[[int], None] = lambda port: None, stays: bool = False) -> None:
    """A worker that `stays` does not exit when it is idle."""
    os.umask(0o077)
    sys.setswitchinterval(SWITCH_SECONDS)
    home, launched_with, launched_in = Home().create(), dict(os.environ), os.getcwd()
    settings = SettingsFile(home, environment_overrides())
    # `backtrail serve` may be run from any shell, whose keys are not ours to use.
    kept = inherited_environment(home)
    os.environ.clear()
    os.environ.update(kept)
    os.chdir(home.path)
    with presence.elected(home):
        start_logging(home)
        services = Parts(home, settings)
        with suppress(driver.StoreError):  # the intake reports it as its problem
            services.intake.drain()
        listener = presence.listen(settings.current.port)
        services.port = listener.getsockname()[1]
        worker = Worker(services, on_ready, stays)
        worker.run([listener])
    if worker.starts_again:
        os.chdir(launched_in)
        os.execve(sys.executable, sys.orig_argv, launched_with)


def main() -> None:
    try:
        serve()
    except (BacktrailError, OSError) as error:
        sys.exit(str(error))
