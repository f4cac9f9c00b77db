"""The route at which the worker runs a command for `edge.quick_command`."""

import json
from functools import partial
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from backtrail.base.errors import BacktrailError
from backtrail.edge.quick_command import is_quick
from backtrail.hosts.registry import is_an_agents_shell
from backtrail.memory.facade import Memory
from backtrail.repo.scope import Caller
from backtrail.server.api import internal, public
from backtrail.server.api.endpoint import Endpoint, Query, explain


async def command(request: Request) -> Response:
    fields = (await request.body()).decode("utf-8", "surrogateescape").split("\0")
    printed = await run_in_threadpool(_run, request.app.state.memory, fields)
    return Response(printed.encode(errors="replace"))


def _run(memory: Memory, fields: list[str]) -> str:
    """Run a command, and return its output, remarks, link and exit status, with NULs between.

    Return nothing for a command that is left to its own process. It can run again.
    """
    match fields:
        case [folder, variables, columns, *arguments] if (
            is_quick(arguments) and columns.isdecimal()
        ):
            caller = Caller(folder, is_an_agents_shell(variables.split("=")))
        case _:
            return ""
    from backtrail import cli  # A worker that is given no command does without it.
    from backtrail.cli.common import NeedsOwnProcess, RemoteTerminal, remote_terminal

    terminal = RemoteTerminal(partial(_ask, memory, caller), folder, caller.is_agent, int(columns))
    remote_terminal.set(terminal)  # The thread has a context of its own for this request.
    try:
        status = cli.run(arguments)
    except NeedsOwnProcess:
        return ""
    texts = [one.getvalue() for one in (terminal.output, terminal.remarks, terminal.link)]
    return "\0".join([*texts, str(status)])


def _ask(memory: Memory, caller: Caller, address: str, body: dict[str, Any], as_json: bool) -> Any:
    """Return what the route would answer over HTTP."""
    path, _, query = address.partition("?")
    for route in (*internal.ROUTES, *public.ROUTES):
        if isinstance(route, Endpoint) and (found := route.path_regex.match(path)):
            arguments = {**QueryParams(query), **body, **found.groupdict()}
            try:
                answer = route.answer(Query(memory, caller, arguments), wants_text=not as_json)
            except Exception as error:
                raise BacktrailError(explain(memory, error)[1]) from None
            text = bytes(answer.body).decode()
            return json.loads(text) if answer.media_type == "application/json" else text
    raise BacktrailError(f"The worker has no route {path}.")


ROUTES = [Route("/internal/command", command, methods=["POST"])]
