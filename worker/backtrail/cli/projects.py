"""Listing, renaming and merging projects."""

import typer

from backtrail.base.text import count
from backtrail.cli.common import AsJson, emit, post
from backtrail.cli.confirmation import agreed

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
