"""Has a running worker run a command, since importing typer alone takes eight bare Pythons."""

from __future__ import annotations

import os
import sys
import time

from backtrail.base.rendezvous import data_folder, find_worker, version_at

# They ask no question and open no file, and running one twice does no harm.
COMMANDS = (
    *("search", "timeline", "show", "lessons", "threads", "context", "status"),
    *("sessions", "why", "remember", "pin", "unpin"),
)
PATIENCE = 30


def answer(arguments: list[str]) -> bool:
    """Have the worker run the command. Return False if it did not, as for help or a failure."""
    worker = find_worker(data_folder())
    if not (arguments and arguments[0] in COMMANDS and worker and worker.version == version_at()):
        return False
    try:
        fields = [os.getcwd(), "=".join(set_variables()), str(terminal_columns()), *arguments]
    except OSError:
        return False
    body = "\0".join(fields).encode("utf-8", "surrogateescape")
    printed = worker.post("/internal/command", body, time.monotonic() + PATIENCE)
    if printed is None:
        return False
    output, _, remarks = printed.rpartition(b"\0")
    try:
        for stream, text in ((sys.stdout, output), (sys.stderr, remarks)):
            stream.buffer.write(text)
            stream.flush()
    except BrokenPipeError:
        os._exit(0)
    return True


def set_variables() -> list[str]:
    """Return the names of the variables that have a value. They show if an agent is calling."""
    return [name for name, value in os.environ.items() if value]


def terminal_columns() -> int:
    """Return the terminal's width, or 0 if the output goes to no terminal."""
    if not sys.stdout.isatty():
        return 0
    import shutil  # It is slow to import.

    return shutil.get_terminal_size().columns
