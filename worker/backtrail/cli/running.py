"""Starting, stopping and watching the worker."""

import sys
from collections import Counter
from pathlib import Path
from time import monotonic
from typing import Annotated, Any

import typer

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.base.pace import with_time_left
from backtrail.base.system.processes import become
from backtrail.base.text import count
from backtrail.cli.common import (
    AsJson,
    browse,
    columns,
    emit,
    get,
    post,
    post_with_progress,
    remote_terminal,
    require_own_process,
)
from backtrail.cli.syncing import describe_sync
from backtrail.edge import relay
from backtrail.launch import client, release

commands = typer.Typer()

QUICK_SECONDS = 0.5


@commands.command()
def status(as_json: AsJson = False) -> None:
    """Show what is stored, what waits, what the model cost today, and any problem."""
    report = get("/internal/status")
    emit(report if as_json else _describe(report))


@commands.command("open")
def open_viewer(as_json: AsJson = False) -> None:
    """Open the viewer in a browser."""
    link = post("/internal/viewer-link", {})
    emit(link if as_json else link["url"])
    if columns() and not as_json:
        browse(link["url"])


@commands.command()
def flush(
    timeout: Annotated[float, typer.Option(min=0, max=86_400, help="In seconds.")] = 60,
    retry: Annotated[
        bool, typer.Option("--retry", help="Also retry what the model failed on.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Summarise and index everything that is waiting. It exits with 1 if work remains."""
    if retry:
        require_own_process()
    # The worker runs a flush that is over at once. A longer one needs a terminal for its progress.
    patience, began = min(timeout, QUICK_SECONDS) if remote_terminal.get() else timeout, monotonic()
    report = _finish_work(patience, retry)
    if patience < timeout and monotonic() >= began + patience:
        require_own_process()
    _conclude(report, as_json)


@commands.command()
def reindex(as_json: AsJson = False) -> None:
    """Build the vector index afresh from the database, and wait for it."""
    if post("/internal/reindex", {})["vectors"]["state"] == "off":
        raise BacktrailError(f"Vectors are off; {Home().command('config vectors true')} ends that.")
    report = _finish_work(86_400)
    if report["vectors"]["state"] == "failed":
        raise BacktrailError(" ".join(report["problems"]))
    _conclude(report, as_json)


def _finish_work(timeout: float, retry: bool = False) -> Any:
    def progress(report: dict[str, Any]) -> str:
        queue = f"{report['queue']:,} to store or distill. " if report["queue"] else ""
        return f"{queue}Vectors: {_describe_vectors(report['vectors'])}"

    return post_with_progress(
        "/internal/flush", {"timeout": timeout, "retry": retry}, timeout + 60, progress
    )


def _conclude(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        emit(report)
    if report["pending"]:
        waiting = f"Work remains: {count(report['pending'], 'item')} to store, distill or index."
        raise BacktrailError(" ".join([waiting, *report["problems"]]))
    if not as_json:
        emit("\n".join(["Nothing is waiting.", *report["problems"]]))


@commands.command()
def start(as_json: AsJson = False) -> None:
    """Start the worker in the background. Hooks and commands do so by themselves."""
    report = get("/internal/status")
    running = f"The worker (pid {report['pid']}) is running at {report['url']}"
    emit(report if as_json else "\n".join([running, *report["problems"]]))


@commands.command()
def stop() -> None:
    """Stop the worker until the next hook or command. To stop recording, use pause."""
    emit(client.stop_and_tell(Home()))


@commands.command()
def serve() -> None:
    """Run the worker in the foreground. BACKTRAIL_<KEY> overrides a setting."""
    become([*release.command("app", Path(sys.executable)), "--foreground"])


@commands.command()
def mcp() -> None:
    """Serve the MCP tools on stdin and stdout."""
    relay.main()


def _describe(report: dict[str, Any]) -> str:
    model = report["model"]
    cost = "none, so summaries are simpler and few lessons are learned"
    if model["provider"] != "none":
        cost = (
            f"{model['provider']}, charged to {model['payer'] or 'nobody yet'}; today "
            f"{count(model['calls_today'], 'call')} and {model['tokens_today']:,} "
            f"of {model['daily_token_budget']:,} tokens"
        )
    stored = [f"{number:,} {kind}" for kind, number in report["counts"].items() if number]
    paused = ["everything" if name == "*" else name for name in report["paused"]]
    unread = report.get("to_learn") and f"{count(report['to_learn'], 'turn')} left to read"
    rows = [
        ("Worker", f"{report['url']} (version {report['version']}, pid {report['pid']})"),
        ("Folder", report["home"]),
        ("Records", ", ".join(stored) or "none yet"),
        ("Waiting", report["pending"]),
        *([("Import", report["importing"])] if report.get("importing") else []),
        *([("Learning", unread)] if unread else []),
        ("Model", cost),
        ("Told", _injected(list(report["injected"].values()))),
        ("Lessons", report["score"]["text"]),
        ("Vectors", _describe_vectors(report["vectors"])),
        *([("Sync", describe_sync(report["sync"]))] if report["sync"] else []),
        *([("Paused", ", ".join(paused))] if paused else []),
        *(("Problem", problem) for problem in report["problems"] or ["none"]),
    ]
    return "\n".join(f"{name:<9}{value}" for name, value in rows)


def _describe_vectors(vectors: dict[str, Any]) -> str:
    backlog = f", {vectors['backlog']:,} to index" if vectors["backlog"] else ""
    return with_time_left(vectors["state"] + backlog, vectors.get("seconds_left"))


def _injected(totals: list[dict[str, int]]) -> str:
    total = sum(map(Counter, totals), Counter[str]())
    return f"{count(total['tokens'], 'token')} on {count(total['times'], 'occasion')}"
