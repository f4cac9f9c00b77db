"""Wires the worker together, and runs it."""

import logging
import mimetypes
import os
import signal
import socket
import sys
from collections.abc import Callable

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.base.system import IS_WINDOWS
from backtrail.base.system.processes import start_again, when_asked_to_end
from backtrail.clock import Clock
from backtrail.launch.inherited import inherited_environment
from backtrail.memory.facade import Memory
from backtrail.server import daemon, mcp, viewer
from backtrail.server.api import command, internal, public
from backtrail.server.api.endpoint import explain
from backtrail.server.api.guard import (
    HOOK_BYTES,
    TOKEN_ONLY,
    Access,
    Guard,
    LongQueryProtocol,
    Traffic,
)
from backtrail.settings import SettingsFile, environment_overrides

log = logging.getLogger("backtrail")

# A hook's thread asks for the interpreter anew after each SQL statement. With Python's default, a
# busy background thread would keep it waiting 5 ms each time.
SWITCH_SECONDS = 0.0002


def create_app(memory: Memory, access: Access, traffic: Traffic) -> Guard:
    def failure(request: Request, error: Exception) -> Response:
        status, message = explain(memory, error)
        if not request.scope["path"].startswith(TOKEN_ONLY):
            return viewer.error_page(request, status, message)
        return JSONResponse({"error": message}, status)

    app = Starlette(
        routes=[
            *internal.ROUTES,
            *public.ROUTES,
            *command.ROUTES,
            *mcp.ROUTES,
            *viewer.ROUTES,
        ],
        max_body_size=HOOK_BYTES,  # for a body that does not declare its length
        exception_handlers=dict.fromkeys((HTTPException, BacktrailError, Exception), failure),
    )
    app.state.memory, app.state.access = memory, access
    memory.viewer_link = lambda: access.one_time_link(memory.port)
    return Guard(app, traffic, access)


class Worker(uvicorn.Server):
    def __init__(self, memory: Memory, on_ready: Callable[[int], None], stays: bool) -> None:
        self._memory, self._on_ready, self._stays = memory, on_ready, stays
        self._access, self._address_file = Access(memory.home), daemon.AddressFile(memory.home)
        self._traffic, self.starts_again = Traffic(), False
        memory.viewer_address = lambda: self._access.viewer_address(memory.port)
        config = uvicorn.Config(
            create_app(memory, self._access, self._traffic),
            http=LongQueryProtocol,
            loop="asyncio",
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
        memory = self._memory
        self._address_file.post(memory.port, memory.version)
        memory.background.start()
        token = self._access.token
        daemon.Housekeeper(memory, self._traffic, token, self._stays, self._leave).start()
        log.info("Version %s is serving on port %s", memory.version, memory.port)
        self._on_ready(memory.port)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._address_file.withdraw()  # before the port is free for a stranger to take
        await super().shutdown(sockets)
        self._memory.shut_down()

    def _leave(self, start_again: bool) -> None:
        if not self.should_exit:
            self.starts_again, self.should_exit = start_again, True


def serve(on_ready: Callable[[int], None] = lambda port: None, stays: bool = False) -> None:
    """Run the worker until it ends. One that `stays` does not exit when it is idle."""
    os.umask(0o077)
    sys.setswitchinterval(SWITCH_SECONDS)
    if IS_WINDOWS:  # its registry often calls these plain text, which a browser then refuses
        mimetypes.add_type("text/javascript", ".js")
        mimetypes.add_type("text/css", ".css")
    home, launched_with, launched_in = Home().create(), dict(os.environ), os.getcwd()
    settings = SettingsFile(home, environment_overrides())
    # `backtrail serve` may be run from any shell, whose keys are not ours to use.
    kept = inherited_environment(home)
    os.environ.clear()
    os.environ.update(kept)
    os.chdir(home.path)
    with daemon.elected(home):
        daemon.start_logging(home)
        memory = Memory(home, settings, Clock())
        memory.background.tick()
        listener = daemon.listen(settings.current.port)
        memory.port = listener.getsockname()[1]
        worker = Worker(memory, on_ready, stays)
        if IS_WINDOWS:  # uvicorn listens only for signals
            when_asked_to_end(lambda: signal.raise_signal(signal.SIGTERM))
        worker.run([listener])
    if worker.starts_again:
        os.chdir(launched_in)
        start_again(launched_with)


def main() -> None:
    """Run the worker. With `--foreground`, it prints its address and stays up when idle."""
    try:
        if "--foreground" in sys.argv:
            serve(lambda port: print(f"Serving at http://127.0.0.1:{port}", flush=True), stays=True)
        else:
            serve()
    except (BacktrailError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
