"""Has a running worker run a command, since importing typer alone takes eight bare Pythons."""

from __future__ import annotations

import os
import sys
import time

from backtrail.base.rendezvous import data_folder, find_worker, version_at

# They take a moment, and reach the terminal and the folder only through `cli.common`.
COMMANDS = (
    *("search", "timeline", "show", "lessons", "threads", "context", "status", "start"),
    *("sessions", "why", "remember", "pin", "unpin", "review", "projects", "config"),
    *("pause", "resume", "open", "flush"),
)
PATIENCE = 60
GREETING_PATIENCE = 1


def is_quick(arguments: list[str]) -> bool:
    asks_for_help = len(arguments) <= 2 and arguments[-1:] in ([], ["-h"], ["--help"])
    return asks_for_help or arguments[0] in COMMANDS


def answer(arguments: list[str]) -> None:
    """Have the worker run the command, and exit with its status. Return if it has not run."""
    worker, path = find_worker(data_folder()), "/internal/command"
    is_completing = "_BACKTRAIL_COMPLETE" in os.environ
    if is_completing or not (is_quick(arguments) and worker and worker.version == version_at()):
        return
    # `pause` and `config` must work beside a worker that hangs, and it must not run them later.
    if worker.post(path, b"", time.monotonic() + GREETING_PATIENCE) is None:
        return
    try:
        fields = [os.getcwd(), "=".join(set_variables()), str(terminal_columns()), *arguments]
    except OSError:
        return
    body = "\0".join(fields).encode("utf-8", "surrogateescape")
    printed = worker.post(path, body, time.monotonic() + PATIENCE)
    if printed is None:
        sys.exit(f"The worker (pid {worker.pid}) did not answer. It may have run the command.")
    if not printed:
        return
    output, remarks, link, status = printed.rsplit(b"\0", 3)
    try:
        for stream, text in ((sys.stdout, output), (sys.stderr, remarks)):
            stream.buffer.write(text)
            stream.flush()
    except BrokenPipeError:
        os._exit(0)
    if link:
        open_in_browser(link.decode())
    sys.exit(int(status))


def open_in_browser(url: str) -> None:
    import webbrowser  # It is slow to import.

    webbrowser.open(url)


def set_variables() -> list[str]:
    """Return the names of the variables that have a value. They show if an agent is calling."""
    return [name for name, value in os.environ.items() if value]


def terminal_columns() -> int:
    """Return the terminal's width, or 0 if the output goes to no terminal."""
    if not sys.stdout.isatty():
        return 0
    import shutil  # It is slow to import.

    return shutil.get_terminal_size().columns
