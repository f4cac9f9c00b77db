"""Asking before a step that matters, and the `--yes` and `--help` that every command takes."""

import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_command

from backtrail.base.errors import BacktrailError
from backtrail.cli.common import emit, require_own_process

_shared = typer.Typer(add_completion=False)


def _note_yes(context: typer.Context, value: bool) -> None:
    context.meta["yes"] = value


def _show_help(context: typer.Context, is_asked: bool) -> None:
    """Typer's own option would print to the worker's stdout."""
    if is_asked and not context.resilient_parsing:
        emit(context.get_help())
        raise typer.Exit


@_shared.command()
def _options(
    yes: Annotated[
        bool,
        typer.Option("--yes", "-y", help="Ask nothing.", callback=_note_yes, expose_value=False),
    ] = False,
    help: Annotated[
        bool,
        typer.Option(
            "--help",
            "-h",
            help="Show this message and exit.",
            callback=_show_help,
            expose_value=False,
            is_eager=True,
        ),
    ] = False,
) -> None:
    """Declare the options. Typer makes options only from a function's parameters."""


class SharedOptionsGroup(TyperGroup):
    """Gives `--yes` to each command below it, so that a script need not know which ones ask."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        yes, help = get_command(_shared).params
        self.params.append(help)
        _add([yes, help], self.commands.values())


def _add(parameters: list[Any], commands: Iterable[Any]) -> None:
    for command in commands:
        command.params += parameters
        if isinstance(command, TyperGroup):
            _add(parameters, command.commands.values())


def has_yes(context: typer.Context) -> bool:
    return bool(context.meta["yes"])


def agreed(context: typer.Context, question: str) -> bool:
    if has_yes(context):
        return True
    require_own_process()
    if not sys.stdin.isatty():
        raise BacktrailError(f"There is no terminal to ask on, so add --yes to agree: {question}")
    return typer.confirm(question)
