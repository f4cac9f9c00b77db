"""The command line. Commands that touch memory ask the worker, and start it if need be."""

import os
import sys

import typer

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
from backtrail.cli.confirmation import GroupWithYes

app = typer.Typer(
    name="backtrail",
    cls=GroupWithYes,
    help="Persistent memory for coding agents.",
    add_completion=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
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
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="backtrail", standalone_mode=False))
    except typer.Abort:
        sys.exit("Nothing was changed.")
    except typer.TyperException as error:
        print(error.format_message(), file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:
        os._exit(0)
    except (BacktrailError, OSError) as error:
        sys.exit(describe(error))
