"""Bringing history in, and taking memory out. These open the store themselves, to stream."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from backtrail.base.errors import BadInput
from backtrail.base.files import read_state
from backtrail.base.home import Home
from backtrail.base.text import count
from backtrail.cli import knowledge_text
from backtrail.cli.common import AsJson, emit, is_agent, post, worker
from backtrail.cli.confirmation import agreed
from backtrail.clock import Clock
from backtrail.edge.billing import payer

if TYPE_CHECKING:  # the rest of Backtrail is slow to import, and most commands do without it
    from backtrail.memory.transfers import Transfers
    from backtrail.transfer.incoming import Stages, Tally

commands = typer.Typer()


@commands.command("import")
def import_(
    context: typer.Context,
    source: Annotated[str, Argument(help="A path, git, claude-mem, or an agent such as codex.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Only count what would be added.")] = False,
    distill: Annotated[
        bool, Option("--distill", help="Have the model summarise each turn.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Add transcripts, notes, commits or an export. What is here already is skipped."""
    home = Home()
    if distill and not payer(read_state(home.settings)):
        raise BadInput(f"--distill needs a model; set one with {home.command('config provider')}.")
    tally = import_source(source, dry_run, as_json)
    if not tally.added and list(+tally.skipped) == ["damaged"]:
        raise typer.Exit(1)
    with _opened(home) as transfers:
        if tally.added and not (dry_run or as_json):
            _show_what_was_learned(home, transfers.projects_of(tally))
        if distill and dry_run:
            print(
                "What the summaries cost is known once the turns are stored. "
                "Without --dry-run, you are told that, and asked before any model call.",
                file=sys.stderr,
            )
        elif distill:
            _offer_distilling(context, home, transfers, tally)


def import_source(source: str, dry_run: bool = False, as_json: bool = False) -> "Tally":
    from backtrail.transfer import sources
    from backtrail.transfer.incoming import Tally

    tally, paths = Tally(dry_run), [] if source == "git" else sources.files_of(source)
    with _opened(Home()) as transfers, progress_bars() as stages:
        importer = transfers.importer(tally, not is_agent(), stages)
        importer.read_git(os.getcwd()) if source == "git" else importer.read_files(paths)
    for error in tally.errors:
        print(error, file=sys.stderr)
    skipped = [f"Skipped {n:,}: {reason}." for reason, n in (+tally.skipped).items()]
    added = f"{'Would add' if dry_run else 'Added'} {count(tally.added, 'record')}."
    emit(tally.to_json() if as_json else " ".join([added, *skipped]))
    return tally


@commands.command()
def export(
    context: typer.Context,
    project: Annotated[str | None, Option("--project", "-p", help="Default: all.")] = None,
    format: Literal["jsonl", "markdown"] = "jsonl",
    output: Annotated[Path | None, Option("--output", "-o", help="Default: stdout.")] = None,
) -> None:
    """Write memory as JSONL, which imports back, or as a folder of Markdown."""
    if format == "markdown" and (not output or output.is_file() or any(output.glob("*"))):
        raise BadInput("Markdown goes into a new or empty folder; name one with -o.")
    if format == "jsonl" and output and (output.is_dir() or not output.parent.is_dir()):
        raise BadInput(f"JSONL goes into a file, in a folder that exists; {output} is not one.")
    if output and output.is_file() and not agreed(context, f"Overwrite {output}?"):
        raise typer.Abort
    name = (
        post("/internal/project", {"name": project})["name"] if project not in (None, "*") else ""
    )
    os.umask(0o077)
    with _opened(Home()) as transfers:
        if not output:
            sys.stdout.writelines(transfers.export_lines(name))
            return
        if format == "markdown":
            number = transfers.export_markdown(output, name)
        else:
            with output.open("w", encoding="utf-8") as file:
                number = sum(bool(file.write(line)) for line in transfers.export_lines(name))
    emit(f"Wrote {count(number, 'record')} to {output}.")


def _opened(home: Home) -> "AbstractContextManager[Transfers]":
    from backtrail.memory.transfers import Transfers

    worker(home)  # which migrates it, and indexes what is added
    return Transfers.opened(home, Clock())


def _show_what_was_learned(home: Home, projects: list[str]) -> None:
    if not projects:  # notes and commits have no sessions to learn from
        return
    lessons, threads = (
        post(f"/internal/{name}", {"project": "*"})["results"] for name in ("lessons", "threads")
    )
    has_model = bool(payer(read_state(home.settings)))
    if any(record["project"] in projects for record in (*lessons, *threads)):
        emit(f"\n{knowledge_text.learned(projects, lessons, threads, has_model)}")


def _offer_distilling(
    context: typer.Context, home: Home, transfers: "Transfers", tally: "Tally"
) -> None:
    from backtrail.llm.gateway import CATCH_UP_SHARE
    from backtrail.settings import SettingsFile

    (ids, tokens), settings = transfers.distilling_cost(tally), SettingsFile(home).current
    typer.echo(
        f"Summarising takes {count(len(ids), 'model call')} and about {tokens:,} input tokens, "
        f"charged to {payer(vars(settings))}, at up to "
        f"{settings.daily_token_budget * CATCH_UP_SHARE:,.0f} tokens a day.",
        err=True,
    )
    if ids and agreed(context, "Go ahead, in the background?"):
        transfers.ask_model_for(ids)


@contextmanager
def progress_bars() -> Iterator["Stages"]:
    from rich.console import Console
    from rich.progress import Progress

    quiet = not sys.stderr.isatty()
    with Progress(console=Console(stderr=True), transient=True, disable=quiet) as progress:
        yield lambda title, total: partial(
            progress.advance, progress.add_task(title, total=total or None)
        )
