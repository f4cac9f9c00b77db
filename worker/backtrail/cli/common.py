"""What the commands share: their common options, and the way to the worker."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from backtrail.edge import client
from backtrail.edge.errors import BacktrailError
from backtrail.edge.home import Home
from backtrail.edge.rendezvous import Address
from backtrail.edge.setup import starter

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ProjectName = Annotated[
    str | None, typer.Option("--project", "-p", help='Default: the one you are in. "*" is all.')
]

_AGENT_MARKS = ("CLAUDECODE", "CODEX_THREAD_ID", "CODEX_SANDBOX", "CURSOR_AGENT", "GEMINI_CLI")


def worker(home: Home | None = None) -> Address:
    address = starter.ensure_worker(home or Home())
    assert address
    return address


def get(path: str, as_json: bool = True, **arguments: Any) -> Any:
    given = {name: value for name, value in arguments.items() if value is not None}
    query = urlencode(given, errors="replace")
    return client.request(worker(), f"{path}?{query}", headers=_headers(as_json))


def post(path: str, body: dict[str, Any], as_json: bool = True, timeout: float = 60) -> Any:
    return client.request(worker(), path, body, _headers(as_json), timeout)


def patiently(
    path: str, body: dict[str, Any], timeout: float, progress: Callable[[dict[str, Any]], str]
) -> Any:
    """A long request. Meanwhile `progress` makes a line of the worker's status."""
    from rich.console import Console  # slow to import

    worker()
    with Console(stderr=True).status("Working…") as spinner:
        thread = ThreadPool(1)  # a daemon, so that Ctrl-C does not wait for it
        answer = thread.apply_async(post, [path, body], {"timeout": timeout})
        while not (answer.wait(1) or answer.ready()):  # type: ignore[func-returns-value]
            if sys.stderr.isatty():
                spinner.update(progress(get("/internal/status")))
        return answer.get()


def fire_hook(root: Path, folder: Path, event: str, **fields: Any) -> str:
    """Run the event's command from a plugin's hooks.json, as Claude Code does."""
    manifest = json.loads((root / "hooks" / "hooks.json").read_text())
    command = manifest["hooks"][event][0]["hooks"][0]["command"]
    env = {n: v for n, v in os.environ.items() if not n.startswith(("CLAUDE", "BACKTRAIL_DISABLE"))}
    env |= {"CLAUDE_PLUGIN_ROOT": str(root), "CLAUDE_PROJECT_DIR": str(folder)}
    payload = json.dumps({"hook_event_name": event, "cwd": str(folder), **fields})
    return subprocess.run(
        command, shell=True, input=payload, env=env, capture_output=True, text=True
    ).stdout


def emit(result: Any) -> None:
    print(result if isinstance(result, str) else json.dumps(result, indent=2, ensure_ascii=False))


def agreed(question: str, yes: bool, default: bool = False) -> bool:
    if not yes and not sys.stdin.isatty():
        raise BacktrailError(f"There is no terminal to ask on, so add --yes to agree: {question}")
    return yes or typer.confirm(question, default)


def is_agent() -> bool:
    return any(os.environ.get(name) for name in _AGENT_MARKS)


def only_a_person(action: str) -> None:
    if is_agent():
        raise BacktrailError(f"Only a person can {action}, in their own terminal.")


def _headers(as_json: bool) -> dict[str, str]:
    headers = client.caller_headers(os.getcwd(), is_agent())
    return headers if as_json else {**headers, "Accept": "text/plain"}
