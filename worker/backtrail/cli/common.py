"""What the commands share: their common options, and the way to the worker."""

import json
import os
import shlex
import sys
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from io import StringIO
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.base.rendezvous import Address
from backtrail.edge.quick_command import open_in_browser, set_variables, terminal_columns
from backtrail.hosts.registry import is_an_agents_shell
from backtrail.launch import client, starter

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ProjectName = Annotated[
    str | None,
    typer.Option(
        "--project",
        "-p",
        help='The project. By default it is the one you are in, and "*" means all.',
    ),
]


@dataclass(frozen=True)
class RemoteTerminal:
    """Stands for the user's terminal while the worker runs a command on its behalf."""

    ask: Callable[[str, dict[str, Any], bool], Any]  # It calls a route's function.
    folder: str
    is_agent: bool
    columns: int
    output: StringIO = field(default_factory=StringIO)
    remarks: StringIO = field(default_factory=StringIO)
    link: StringIO = field(default_factory=StringIO)  # This is for the user's browser.


remote_terminal = ContextVar[RemoteTerminal | None]("remote_terminal", default=None)


class NeedsOwnProcess(Exception):
    """The worker hands the command back."""


def require_own_process() -> None:
    """Call this if a command will read stdin or take long, before it does what cannot repeat."""
    if remote_terminal.get():
        raise NeedsOwnProcess


def worker(home: Home | None = None) -> Address:
    address = starter.ensure_worker(home or Home())
    assert address
    return address


def get(path: str, as_json: bool = True, **arguments: Any) -> Any:
    given = {name: value for name, value in arguments.items() if value is not None}
    return _ask(f"{path}?{urlencode(given, errors='replace')}", None, as_json)


def post(path: str, body: dict[str, Any], as_json: bool = True, timeout: float = 60) -> Any:
    return _ask(path, body, as_json, timeout)


def post_with_progress(
    path: str, body: dict[str, Any], timeout: float, progress: Callable[[dict[str, Any]], str]
) -> Any:
    """Make a long request. On a terminal, show the line that `progress` makes of the status."""
    if remote_terminal.get() or not sys.stderr.isatty():
        return post(path, body, timeout=timeout)
    from multiprocessing.pool import ThreadPool  # these are slow to import

    worker()
    thread = ThreadPool(1)  # a daemon, so that Ctrl-C does not wait for it
    answer = thread.apply_async(post, [path, body], {"timeout": timeout})
    from rich.console import Console

    with Console(stderr=True).status("Working…") as spinner:
        while not (answer.wait(1) or answer.ready()):  # type: ignore[func-returns-value]
            spinner.update(progress(get("/internal/status")))
        return answer.get()


def emit(result: Any) -> None:
    text = result if isinstance(result, str) else json.dumps(result, indent=2, ensure_ascii=False)
    print(text, file=remote.output if (remote := remote_terminal.get()) else sys.stdout)


def remark(text: str) -> None:
    print(text, file=remote.remarks if (remote := remote_terminal.get()) else sys.stderr)


def browse(url: str) -> None:
    if remote := remote_terminal.get():
        remote.link.write(url)
    else:
        open_in_browser(url)


def columns() -> int:
    """Return the terminal's width, or 0 if the output goes to no terminal."""
    return remote.columns if (remote := remote_terminal.get()) else terminal_columns()


def is_agent() -> bool:
    remote = remote_terminal.get()
    return remote.is_agent if remote else is_an_agents_shell(set_variables())


def only_a_person(action: str) -> None:
    if is_agent():
        raise BacktrailError(f"Only a person can {action}, in their own terminal.")


def review_notice(proposal: str) -> str:
    """Return the sentence that tells an agent that its proposal waits for the user."""
    review = Home().command("review")
    return f"From an agent's shell, {proposal} waits for the user's review: {review}."


def command_in(project: str | None, name: str) -> str:
    return Home().command(f"{name} --project {shlex.quote(project)}" if project else name)


def current_folder() -> str:
    return remote.folder if (remote := remote_terminal.get()) else os.getcwd()


def _ask(path: str, body: dict[str, Any] | None, as_json: bool, timeout: float = 60) -> Any:
    if remote := remote_terminal.get():
        return remote.ask(path, body or {}, as_json)
    headers = client.caller_headers(current_folder(), is_agent())
    headers |= {} if as_json else {"Accept": "text/plain"}
    return client.request(worker(), path, body, headers, timeout)
