"""The three reading commands with no options, answered before the command line's libraries load."""

from __future__ import annotations

import os
import sys
import time
from urllib.parse import quote, urlencode

from backtrail.base.rendezvous import data_folder, find_worker, is_newer, version_at
from backtrail.edge.posting import exchange

PATIENCE = 30


def answer(arguments: list[str]) -> bool:
    """False if the command line has to, as it does for anything that needs explaining."""
    path, worker = _path(arguments), find_worker(data_folder())
    if not path or not worker or is_newer(version_at(), worker.version):
        return False
    try:
        headers = f"Accept: text/plain\r\nBacktrail-Folder: {quote(os.getcwdb())}\r\n"
    except OSError:
        return False
    text = exchange(worker, f"GET {path}", headers, b"", time.monotonic() + PATIENCE)
    if text is None:
        return False
    try:
        sys.stdout.buffer.write(text + b"\n")
        sys.stdout.flush()
    except BrokenPipeError:
        os._exit(0)
    return True


def _path(arguments: list[str]) -> str | None:
    if len(arguments) < 2 or any(word.startswith("-") for word in arguments):
        return None
    command, words = arguments[0], " ".join(arguments[1:])
    route, name = {
        "search": ("/api/search", "query"),
        "timeline": ("/api/timeline", "anchor"),
        "show": ("/internal/show", "ids"),
    }.get(command, ("", ""))
    return route and f"{route}?{urlencode({name: words}, errors='replace')}"
