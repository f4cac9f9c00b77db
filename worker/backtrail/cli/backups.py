"""Backups and encryption."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from backtrail.base.errors import BadInput
from backtrail.base.home import Home
from backtrail.base.system.locks import locked
from backtrail.base.text import count
from backtrail.cli.common import AsJson, emit, only_a_person, post
from backtrail.cli.confirmation import agreed
from backtrail.clock import Clock
from backtrail.launch import client

if TYPE_CHECKING:  # The store is slow to import, and most commands do without it.
    from backtrail.memory.database_file import DatabaseFile

commands = typer.Typer()


@commands.command()
def backup(as_json: AsJson = False) -> None:
    """Copy the database into the backups folder, and print where."""
    made = post("/internal/backup", {}, timeout=3600)
    emit(made if as_json else made["path"])


@commands.command()
def restore(
    context: typer.Context, path: Annotated[Path, typer.Argument(help="A backup.")]
) -> None:
    """Go back to a backup. What was forgotten since stays forgotten."""
    only_a_person("restore a backup")
    path = path if path.is_file() else Home().backups / path
    if not path.is_file():
        raise BadInput(f"There is no file {path}; the backups are in {Home().backups}.")
    if not agreed(context, f"Replace the memories with those in {path}?"):
        raise typer.Abort
    with _without_worker("Restoring…") as file:
        former = file.restore(path)
    emit(f"Restored. What was there before is in {former}.")


@commands.command()
def encrypt() -> None:
    """Encrypt the database and its backups. The key goes into the keyring, or key_file."""
    with _without_worker("Encrypting…") as file:
        number = file.set_encrypted(True)
    emit(
        f"Encrypted {count(number, 'file')}, with the key in {file.key_file or 'the keyring'}. "
        "Keep a copy of the key: nothing else opens them."
    )
    for damaged in file.home.path.glob("damaged-*.db"):
        emit(f"{damaged} is as it was; delete it if you no longer need it.")


@commands.command()
def decrypt() -> None:
    """Undo encrypt."""
    with _without_worker("Decrypting…") as file:
        number = file.set_encrypted(False)
    emit(f"Decrypted {count(number, 'file')}.")


@contextmanager
def _without_worker(doing: str) -> Iterator["DatabaseFile"]:
    """Keep the worker stopped. Hooks spool meanwhile, and the next one starts it again."""
    from rich.console import Console

    from backtrail.memory.database_file import DatabaseFile

    os.umask(0o077)
    home = Home().create()
    with Console(stderr=True).status(doing), locked(home.starting):
        client.stop_worker(home)
        with locked(home.election):
            yield DatabaseFile(home, Clock())
