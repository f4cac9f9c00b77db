"""Bringing memories in from files."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from backtrail.cli.common import AsJson, Yes, emit, is_agent, worker
from backtrail.edge.errors import BadInput
from backtrail.edge.home import Home
from backtrail.edge.text import count

commands = typer.Typer()


@commands.command("import")
def import_(
    source: Annotated[Path, typer.Argument(help="A JSONL file.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and store nothing.")] = False,
    as_json: AsJson = False,
    yes: Yes = False,
) -> None:
    """Add the records of a file. Those that are here already are skipped."""
    from backtrail.store.database import Store  # these are slow to import
    from backtrail.transfer import jsonl, textfile
    from backtrail.transfer.incoming import Tally
    from backtrail.transfer.loading import Loader

    if not source.exists():
        raise BadInput(f"There is no file {source}.")
    home, tally = Home(), Tally()
    worker(home)
    with closing(Store(home.database)) as store, _progress(source.stat().st_size) as advance:
        lines = textfile.numbered_lines(source, advance)
        Loader(store, tally, dry_run, is_trusted=not is_agent()).load(
            jsonl.read(source, lines, tally)
        )
    for error in tally.errors:
        print(error, file=sys.stderr)
    skipped = [f"Skipped {number:,}: {reason}." for reason, number in tally.skipped.items()]
    added = f"{'Would add' if dry_run else 'Added'} {count(tally.added, 'record')}."
    emit(tally.to_json() if as_json else " ".join([added, *skipped]))
    if not tally.added and list(tally.skipped) == ["damaged"]:
        raise typer.Exit(1)


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    quiet = not sys.stderr.isatty()
    with Progress(console=Console(stderr=True), transient=True, disable=quiet) as progress:
        task = progress.add_task("Importing", total=total)
        yield lambda size: progress.advance(task, size)
