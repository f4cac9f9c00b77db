"""Pausing and resuming."""

from typing import Annotated

import typer

from backtrail.base.home import Home
from backtrail.cli.common import emit, post
from backtrail.events.pauses import Pauses

commands = typer.Typer()

Paused = Annotated[str, typer.Option("--project", "-p", help="A project's name. Default: all.")]


@commands.command()
def pause(project: Paused = Pauses.EVERYTHING) -> None:
    """Stop recording until resume. No context is injected, and no model is called."""
    home = Home().create()
    if project == Pauses.EVERYTHING:
        Pauses(home).pause(project, [])
    else:
        post("/internal/pause", {"name": project})
    _report(home)


@commands.command()
def resume(project: Paused = Pauses.EVERYTHING) -> None:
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
