"""Starts the worker, or replaces an older one. One starter at a time runs for a data folder."""

from __future__ import annotations

import contextlib
import os
import subprocess
import time

from backtrail.base.errors import BacktrailError
from backtrail.base.files import read_state, write_object
from backtrail.base.home import Home
from backtrail.base.rendezvous import Address, is_newer, version_at
from backtrail.base.system.disk import full_disk_notice, is_nearly_full
from backtrail.base.system.locks import is_locked, locked
from backtrail.base.system.processes import start_apart, start_orphan
from backtrail.base.text import headline
from backtrail.launch import client, environment, release
from backtrail.launch.inherited import inherited_environment

START_TIMEOUT = 120  # a full spool is stored before the worker answers
REST_AFTER_FAILURE = 60


def start_in_background(home: Home) -> None:
    worker = home.worker()
    if _is_current(worker) or failed_lately(home) or is_locked(home.starting):
        return
    start_orphan(
        release.command("launch.starter"),
        cwd=home.path,
        env=inherited_environment(home),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def ensure_worker(home: Home, wait: bool = True) -> Address | None:
    """Return a worker that is no older than this code, after starting one if need be.

    Without `wait`, return None if another starter is at work.
    """
    if _is_current(worker := home.worker()):
        return worker
    with locked(home.create().starting, wait) as won:
        if not won:
            return None
        try:
            worker = _start(home)
        except (BacktrailError, OSError) as error:
            # On a full disk, the worker may not even have been able to say why it died.
            message = full_disk_notice(home.path) if is_nearly_full(home.path) else str(error)
            with contextlib.suppress(OSError):
                write_object(home.state / "failure.json", {"at": time.time(), "message": message})
            raise BacktrailError(message) from error
        (home.state / "failure.json").unlink(missing_ok=True)
        return worker


def last_failure(home: Home) -> str | None:
    return read_state(home.state / "failure.json").get("message")


def failed_lately(home: Home) -> bool:
    """Return whether a start has just failed. Hooks then wait, and a command tries at once."""
    failed_at: float = read_state(home.state / "failure.json").get("at", 0)
    return 0 <= time.time() - failed_at < REST_AFTER_FAILURE


def _is_current(worker: Address | None) -> bool:
    return worker is not None and not is_newer(version_at(), worker.version)


def _start(home: Home) -> Address:
    root = release.newest(home)
    python = environment.ensure(home, root)  # while the older worker, if any, still serves
    if worker := home.worker():
        if _is_current(worker):
            return worker
        client.stop_worker(home)

    log = home.logs / "stderr.log"
    with open(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as output:
        process = start_apart(
            release.command("app", python, root),
            cwd=home.path,
            # Without this, glibc keeps a heap for each thread.
            env={**inherited_environment(home), "MALLOC_ARENA_MAX": "1"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    deadline = time.monotonic() + START_TIMEOUT
    while time.monotonic() < deadline:
        has_exited = process.poll() is not None
        if worker := home.worker():
            return worker
        if has_exited:
            last_line = (
                log.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
            )
            raise BacktrailError(headline(last_line, 400) or f"The worker died; see {log}.")
        time.sleep(0.01)
    raise BacktrailError(f"The worker did not start within {START_TIMEOUT} s; see {home.logs}.")


def main() -> None:
    os.umask(0o077)
    with contextlib.suppress(BacktrailError):  # noted in failure.json, for the next start line
        ensure_worker(Home(), wait=False)
