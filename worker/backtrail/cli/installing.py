"""Putting Backtrail into Claude Code, and taking it out."""

import os
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from backtrail.cli import claude_plugin
from backtrail.cli.common import Yes, agreed, emit
from backtrail.edge import client
from backtrail.edge.claude_client import find_claude, missing_rules, settings_file
from backtrail.edge.errors import BadInput
from backtrail.edge.home import Home, cache_folder, locked, read_state
from backtrail.edge.setup import release
from backtrail.edge.start_line import cost_notice

commands = typer.Typer()


@commands.command()
def install(
    agent: Annotated[str, typer.Option(help="Only claude-code, for now.")] = "claude-code",
    yes: Yes = False,
) -> None:
    """Install the plugin in Claude Code. Offers to let it read memory without asking."""
    if agent != "claude-code":
        raise BadInput(f"Backtrail cannot install itself in {agent!r}; only in claude-code.")
    claude_plugin.read_settings()  # before anything is changed
    claude_plugin.install()
    home = Home().create()
    home.uninstalled.unlink(missing_ok=True)
    release.newest(home)
    emit("The plugin is installed. It records from your next Claude Code session on.")
    if rules := missing_rules(os.environ):
        question = "Let Claude use search, timeline and get_observations without asking each time?"
        if (yes or sys.stdin.isatty()) and agreed(question, yes, default=True):
            claude_plugin.add_rules(rules)
            emit(f"The three read tools are allowed in {settings_file(os.environ)}.")
        else:
            emit(f"Claude will ask each time, until you run {home.command('install --yes')}.")
    notice = cost_notice(home, read_state(home.settings))
    emit(f"{notice[0].upper()}{notice[1:]}.")


@commands.command()
def uninstall(
    purge: Annotated[bool, typer.Option("--purge", help="Delete the memories too.")] = False,
    yes: Yes = False,
) -> None:
    """Remove the plugin and its rules, and stop the worker. The memories stay."""
    home = Home()
    also = f", and delete every memory in {home.path} for good" if purge else ""
    if not agreed(f"Remove Backtrail from Claude Code{also}?", yes):
        raise typer.Abort
    home.create().uninstalled.touch()
    with locked(home.starting):  # a worker that is on its way up is stopped too
        client.stop_worker(home)
    if find_claude():
        claude_plugin.uninstall()
    claude_plugin.remove_traces()
    if purge:
        _delete_data(home)
    memories = "are deleted" if purge else f"stay in {home.path}"
    emit(f"Backtrail is removed. Its memories {memories}.")


def _delete_data(home: Home) -> None:
    """By name, since either folder may be one that the user also keeps other things in."""
    databases = home.path.glob(f"{home.database.name}*")
    files = [
        home.settings,
        home.token,
        home.address,
        home.launcher,
        home.spool,
        home.logs,
        home.chroma,
    ]
    # The marker stays, or the hooks of a session that is still open would start us again.
    state = [path for path in home.state.iterdir() if path != home.uninstalled]
    cached = [cache_folder() / name for name in ("environments", "releases", "models")]
    for path in (*databases, *files, *state, *cached):
        _delete(path)


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
