"""The route at which the worker runs a command for `edge.quick_command`."""

import asyncio
import contextvars
import functools
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.edge.quick_command import COMMANDS
from backtrail.hosts.registry import is_an_agents_shell

# Commands have their own threads, since each waits for the requests that it makes.
_THREADS = ThreadPoolExecutor(4, "command")


async def command(request: Request) -> Response:
    fields = (await request.body()).decode("utf-8", "surrogateescape").split("\0")
    run = functools.partial(contextvars.Context().run, _run, request.app.state.memory.home, fields)
    printed = await asyncio.get_running_loop().run_in_executor(_THREADS, run)
    if printed is None:
        return Response(status_code=422)
    return Response(printed.encode(errors="replace"))


def _run(home: Home, fields: list[str]) -> str | None:
    """Run a command, and return its output, a NUL and its remarks.

    If it fails, return None, so that the command line runs it again and explains.
    """
    import typer  # a worker that is given no command does without the command line

    from backtrail.cli.common import RemoteTerminal, remote_terminal

    match fields, home.worker():
        case [folder, variables, columns, name, *rest], worker if (
            worker and name in COMMANDS and columns.isdecimal()
        ):
            is_agent = is_an_agents_shell(variables.split("="))
            terminal = RemoteTerminal(worker, folder, is_agent, int(columns))
            remote_terminal.set(terminal)
        case _:
            return None
    try:
        # Help would be printed here, so it is no option.
        failed = _parser().main([name, *rest], standalone_mode=False, help_option_names=[])
    except (BacktrailError, typer.TyperException):
        return None
    return None if failed else f"{terminal.output.getvalue()}\0{terminal.remarks.getvalue()}"


@functools.cache
def _parser() -> Any:
    from typer.main import get_command

    from backtrail.cli import app

    return get_command(app)


ROUTES = [Route("/internal/command", command, methods=["POST"])]
