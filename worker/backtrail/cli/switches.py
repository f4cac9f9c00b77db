"""Settings, and pausing."""

import json
import sys
from typing import Annotated, Any

import typer

from backtrail.cli.common import AsJson, Yes, emit, post, worker
from backtrail.edge import client
from backtrail.edge.errors import BadInput
from backtrail.edge.home import Home
from backtrail.edge.switches import Pauses

commands = typer.Typer()

Paused = Annotated[str, typer.Option("--project", "-p", help="A project's name. Default: all.")]


@commands.command(context_settings={"ignore_unknown_options": True})
def config(
    key: Annotated[str | None, typer.Argument()] = None,
    value: Annotated[str | None, typer.Argument(help='"-" reads it from stdin.')] = None,
    unset: Annotated[bool, typer.Option("--unset", help="Go back to the default.")] = False,
    as_json: AsJson = False,
    yes: Yes = False,
) -> None:
    """Show the settings, show one, or change one."""
    from backtrail.settings import SettingsFile, check_key  # pydantic is slow to import

    home = Home()
    file = SettingsFile(home)
    if unset and (key is None or value is not None):
        raise BadInput("--unset takes a key, and no value.")
    if key and (unset or value is not None):
        file.change({key: sys.stdin.readline().strip() if value == "-" else value})
        if key == "port" and client.stop_worker(home):
            worker(home)
    elif key:
        check_key(key)
    file.saved()  # the defaults of a file that cannot be read would pass for its values
    loaded = file.load()
    values = loaded.settings.for_display()
    if key is None:
        lines = (f"{name} = {_spelled(shown)}" for name, shown in values.items())
        emit(values if as_json else "\n".join(lines))
    elif key in values:
        shown = json.dumps(values[key]) if as_json else _spelled(values[key])
        emit(shown if as_json or (value is None and not unset) else f"{key} = {shown}")
    for problem in loaded.problems:
        print(problem, file=sys.stderr)


@commands.command()
def pause(project: Paused = Pauses.EVERYTHING, yes: Yes = False) -> None:
    """Stop recording until resume. No context is injected, and no model is called."""
    found: dict[str, Any] = {"name": project, "roots": []}
    if project != Pauses.EVERYTHING:
        found = post("/internal/project", {"name": project})
    home = Home().create()
    Pauses(home).pause(found["name"], found["roots"])
    _report(home)


@commands.command()
def resume(project: Paused = Pauses.EVERYTHING, yes: Yes = False) -> None:
    """End a pause. Without a project, every pause."""
    home = Home().create()
    if project not in (Pauses.EVERYTHING, *Pauses(home).names()):
        project = post("/internal/project", {"name": project})["name"]
    Pauses(home).resume(project)
    _report(home)


def _report(home: Home) -> None:
    names = Pauses(home).names()
    paused = "everything" if Pauses.EVERYTHING in names else ", ".join(names)
    emit(f"Paused: {paused}. {home.command('resume')} ends that." if names else "Recording.")


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
