"""Listing, renaming, merging and pausing projects."""

from typing import Annotated

import typer

from backtrail.base.home import Home
from backtrail.base.text import count
from backtrail.cli.common import AsJson, emit, post
from backtrail.cli.confirmation import agreed
from backtrail.events.pauses import Pauses

commands = typer.Typer()
_group = typer.Typer(invoke_without_command=True)
commands.add_typer(_group, name="projects")


@_group.callback()
def projects(context: typer.Context, as_json: AsJson = False) -> None:
    """List the projects, rename one, or merge two."""
    if not context.invoked_subcommand:
        found = post("/internal/projects", {})
        lines = [
            f"{p['name']}: {count(p['records'], 'record')}  {' '.join(p['folders'])}" for p in found
        ]
        emit(found if as_json else "\n".join(map(str.strip, lines)) or "There are no projects yet.")


@_group.command()
def rename(name: str, new_name: str) -> None:
    """Give a project another name."""
    emit(post("/internal/rename", {"name": name, "new_name": new_name}))


@_group.command()
def merge(context: typer.Context, name: str, into: str) -> None:
    """Move all of the first project into the second, for good."""
    if not agreed(context, f"Merge {name} into {into}? They cannot be parted again."):
        raise typer.Abort
    emit(post("/internal/merge", {"name": name, "into": into}, timeout=3600))


Paused = Annotated[str, typer.Option("--project", "-p", help="A project's name. Default: all.")]


@commands.command()
def pause(project: Paused = Pauses.EVERYTHING) -> None:
    """Stop recording until you run resume. Agents are told nothing, and no model is called."""
    home = Home().create()
    if project == Pauses.EVERYTHING:
        Pauses(home).pause(project, [])
    else:
        post("/internal/pause", {"name": project})
    _report(home)


@commands.command()
def resume(project: Paused = Pauses.EVERYTHING) -> None:
    """End a project's pause, or all pauses if you name no project."""
    home = Home().create()
    if project not in (Pauses.EVERYTHING, *Pauses(home).names()):
        project = post("/internal/project", {"name": project})["name"]
    Pauses(home).resume(project)
    _report(home)


def _report(home: Home) -> None:
    names = Pauses(home).names()
    paused = "everything" if Pauses.EVERYTHING in names else ", ".join(names)
    emit(f"Paused: {paused}. {home.command('resume')} ends that." if names else "Recording.")
