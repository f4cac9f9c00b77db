"""Has a running worker run a command, since importing typer alone takes eight bare Pythons."""

from __future__ import annotations

import os
import sys
import time

from backtrail.base.rendezvous import data_folder, find_worker, version_at
from backtrail.hosts import shells

# They ask no question and open no file, and running one twice does no harm.
COMMANDS = (
    *("search", "timeline", "show", "lessons", "threads", "context", "status"),
    *("remember", "pin", "unpin"),
)
PATIENCE = 30


def answer(arguments: list[str]) -> bool:
    """False if the command line has to, as it does for help and for anything that fails."""
    worker = find_worker(data_folder())
    if not (arguments and arguments[0] in COMMANDS and worker and worker.version == version_at()):
        return False
    try:
        origin = "agent" if shells.is_an_agents(os.environ) else "user"
        fields = [os.getcwd(), origin, str(terminal_columns()), *arguments]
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


def terminal_columns() -> int:
    """0 if the output goes to no terminal."""
    if not sys.stdout.isatty():
        return 0
    import shutil  # slow to import

    return shutil.get_terminal_size().columns
