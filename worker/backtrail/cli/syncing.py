"""`backtrail sync`."""

import sys
from datetime import datetime
from typing import Any

import typer

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.base.text import count
from backtrail.cli.common import AsJson, emit, post_with_progress
from backtrail.cli.confirmation import agreed

commands = typer.Typer()

_PLURALS = {"summary": "summaries"}


@commands.command()
def sync(context: typer.Context, as_json: AsJson = False) -> None:
    """Exchange records with the hub now. The first time, show what would be shared, and ask."""
    outcome = _sync([])
    if offers := outcome["offers"]:
        print(_preview(outcome), file=sys.stderr if as_json else sys.stdout, flush=True)
        if not agreed(context, "Share these, and all such records from now on?"):
            raise typer.Abort
        earlier, outcome = outcome, _sync([offer["project"] for offer in offers])
        outcome |= {name: n + earlier[name] for name, n in outcome.items() if isinstance(n, int)}
    if as_json:
        emit(outcome)
    elif outcome["synced"] or outcome["withdrawn"] or outcome["erased"]:
        emit(_describe(outcome))
    elif not outcome["problems"]:
        emit(f"The hub is ready; {Home().command('config sync_projects NAME')} lists a project.")
    if outcome["problems"]:
        raise BacktrailError("\n".join(outcome["problems"]))


def _sync(agreed_to: list[str]) -> Any:
    def progress(report: dict[str, Any]) -> str:
        done = (report["sync"] or {}).get("progress") or {}
        return f"Syncing: {done.get('received', 0):,} received, {done.get('sent', 0):,} sent"

    return post_with_progress("/internal/sync", {"agreed": agreed_to}, 86_400, progress)


def _preview(outcome: dict[str, Any]) -> str:
    lines = [f"The hub is {outcome['hub']}, where you are {outcome['role']}."]
    for offer in outcome["offers"]:
        kinds = [count(n, kind, _PLURALS.get(kind, "")) for kind, n in offer["counts"].items()]
        alias = f" (there: {offer['called']})" if offer["called"] != offer["project"] else ""
        lines.append(f"{offer['project']}{alias} would share {', '.join(kinds) or 'nothing yet'}.")
        lines += [f"  {title}" for title in offer["newest"]]
        if more := sum(offer["counts"].values()) - len(offer["newest"]):
            lines.append(f"  and {more:,} older")
        if offer["former_hub"]:
            lines.append(f"What is on {offer['former_hub']} stays there, even if you forget it.")
    kept = "Prompts, replies, tool output, summaries made with no model, preferences and pins"
    return "\n".join([*lines, f"{kept} stay here."])


def _describe(outcome: dict[str, Any]) -> str:
    rare = {
        "erased": "erased here",
        "withdrawn": "erased from the hub",
        "refused": "refused as unsound (see the log)",
    }
    parts = [f"{outcome[name]:,} {name}" for name in ("received", "sent")]
    parts += [f"{outcome[name]:,} {label}" for name, label in rare.items() if outcome[name]]
    return f"Synced {', '.join(outcome['synced']) or 'no project'}: {', '.join(parts)}."


def describe_sync(state: dict[str, Any]) -> str:
    at = state["synced_at"]
    last = f"last at {datetime.fromisoformat(at):%Y-%m-%d %H:%M}" if at else "never yet"
    hub = f" with {state['hub']}" if state["hub"] else ""
    return (
        f"{', '.join(state['projects']) or 'no project'}{hub}; {last}; {state['backlog']:,} to send"
    )
