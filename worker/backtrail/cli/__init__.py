"""The command line. Commands that touch memory ask the worker, and start it if need be."""

import functools
import os
import sys
from typing import Any

import typer
from typer.main import get_command

from backtrail.base.errors import BacktrailError
from backtrail.base.system import IS_WINDOWS
from backtrail.base.system.disk import describe
from backtrail.cli import (
    backups,
    config,
    curating,
    demo,
    doctor,
    history,
    importing,
    installing,
    learning,
    lessons,
    memory,
    projects,
    running,
    setup,
    syncing,
    threads,
)
from backtrail.cli.common import columns, remark
from backtrail.cli.confirmation import SharedOptionsGroup

app = typer.Typer(
    name="backtrail",
    cls=SharedOptionsGroup,
    help="Persistent memory for coding agents.",
    add_completion=True,
    rich_markup_mode=None,
)
for module in (
    demo,
    installing,
    setup,
    learning,
    lessons,
    memory,
    threads,
    history,
    curating,
    importing,
    projects,
    syncing,
    backups,
    config,
    running,
    doctor,
):
    app.add_typer(module.commands)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    if IS_WINDOWS and sys.stdin:  # a pipe would be read in the code page
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")  # type: ignore[union-attr]
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    """Run a command, here or in the worker, and return its exit status."""
    width = min(columns() or 80, 80) - 2
    try:
        status = _parser().main(
            arguments or ["--help"], "backtrail", standalone_mode=False, terminal_width=width
        )
        return int(status or 0)
    except typer.Abort:
        remark("Nothing was changed.")
    except typer.TyperException as error:
        remark(error.format_message())
        return 2
    except BrokenPipeError:
        os._exit(0)
    except (BacktrailError, OSError) as error:
        remark(describe(error))
    return 1


@functools.cache
def _parser() -> Any:
    return get_command(app)
