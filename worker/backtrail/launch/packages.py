"""Installs a lock file into a virtual environment, with uv or pip."""

from __future__ import annotations

import contextlib
import re
import shutil
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

from backtrail.base.errors import BacktrailError
from backtrail.base.files import write_file
from backtrail.base.home import Home
from backtrail.base.pace import Pace, with_time_left
from backtrail.base.system.locks import is_locked
from backtrail.base.system.pythons import IN_ENVIRONMENT
from backtrail.base.text import headline
from backtrail.launch.inherited import inherited_environment
from backtrail.privacy.redact import redact

TIMEOUT = 1800

# This finds a setting for where packages come from, in what `pip config list` prints.
_SOURCE = re.compile(r"(?m)^(?:global|install|:env:)\.(?:(?:extra-)?index-url|no-index)=")


class Installer:
    """Installs libraries into one environment. Whoever uses it must hold its `lock`."""

    def __init__(self, home: Home, environment: Path) -> None:
        self.lock = environment.with_suffix(".lock")
        self._home, self._log = home, environment.with_suffix(".log")
        self._progress = environment.with_suffix(".progress")

    def progress(self) -> str | None:
        """Return how far an installation has come, or None if no process is installing."""
        with contextlib.suppress(OSError):
            if (text := self._progress.read_text(encoding="utf-8")) and is_locked(self.lock):
                return text
        return None

    def install(self, what: str, base: str, environment: Path, requirements: Path) -> None:
        """Install the requirements. A missing environment is first made from the Python `base`."""
        self._log.unlink(missing_ok=True)
        venv = [base, "-I", "-m", "venv", "--without-pip", str(environment)]
        try:
            if not (environment.exists() or self._run(venv)):
                raise self._failure(what)
            pip = self._find_pip(base, str(environment / IN_ENVIRONMENT))
            if not (
                self._with_uv(pip, environment, requirements)
                or self._with_pip(pip, environment, requirements)
            ):
                raise self._failure(what)
        finally:
            self._progress.unlink(missing_ok=True)

    def _find_pip(self, base: str, python: str) -> list[str]:
        """Return the command that runs pip for the environment. It is empty if there is no pip."""
        # Borrowing a pip saves the seconds and 20 MB that the environment's own would take.
        borrowed = [base, "-I", "-m", "pip", "--python", python]
        if self._run([*borrowed, "--version"]):
            return borrowed
        return [python, "-I", "-m", "pip"] if self._run([python, "-I", "-m", "ensurepip"]) else []

    def _with_uv(self, pip: list[str], environment: Path, requirements: Path) -> bool:
        """Try uv, and return whether it worked.

        It takes seconds where pip takes a minute, but it does not read pip's settings.
        """
        if not (uv := shutil.which("uv")) or (pip and self._has_own_index(pip)):
            return False
        python = str(environment / IN_ENVIRONMENT)
        wanted = ["--no-deps", "--python", python, "--requirement", str(requirements)]
        return self._run([uv, "pip", "install", *wanted])

    def _has_own_index(self, pip: list[str]) -> bool:
        """Whether the user has told pip where packages come from.

        The settings stay out of the log, since they may hold a password.
        """
        command, env = [*pip, "config", "list"], inherited_environment(self._home)
        listed = subprocess.run(command, env=env, input=b"", capture_output=True).stdout
        return bool(_SOURCE.search(listed.decode(errors="replace")))

    def _with_pip(self, pip: list[str], environment: Path, requirements: Path) -> bool:
        if not pip:
            return False
        # The user's pip settings say where packages come from, but not where they go.
        place = [
            "--no-user",
            "--target=",
            f"--root={environment.anchor}",
            f"--prefix={environment}",
        ]
        # Python compiles the few modules that are imported; all would take most of the time.
        lean = ["--no-deps", "--no-compile"]
        command = [*pip, "install", "--no-input", *lean, *place, "--requirement", str(requirements)]
        total = len(re.findall(r"(?m)^\w", requirements.read_text(encoding="utf-8")))
        return self._run(command, _PipProgress(total, self._progress).read)

    def _run(self, command: list[str], watch: Callable[[str], None] = lambda line: None) -> bool:
        with self._log.open("a", buffering=1, encoding="utf-8") as log:
            try:
                process = subprocess.Popen(
                    command,
                    cwd=self._log.parent,
                    env=inherited_environment(self._home),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    encoding="utf-8",
                    errors="replace",
                )
            except OSError as error:
                log.write(f"{error}\n")
                return False
            deadline = threading.Timer(TIMEOUT, process.kill)
            deadline.daemon = True
            deadline.start()
            with process:
                for line in process.stdout or ():
                    log.write(redact(line))  # an index's address may hold a password
                    watch(line)
            if deadline.finished.is_set():
                log.write(f"it took more than {TIMEOUT} seconds\n")
            deadline.cancel()
        return process.returncode == 0

    def _failure(self, what: str) -> BacktrailError:
        log = self._log.read_text(encoding="utf-8").strip()
        said = headline(log.rpartition("\n")[2], 200)
        # pip ends with the same words when it could not reach the index, but has retried by then.
        lacking = re.search(r"No matching distribution found for ([\w.-]+)", said)
        if lacking and "Retrying" not in log:
            cause = f"(pip found no build of {lacking[1]} for this system and Python)"
        else:
            cause = (
                f"({said}); check the network, and that uv or Python's venv module "
                "(python3-venv) is there"
            )
        return BacktrailError(f"{what} could not be installed {cause}. See {self._log}.")


class _PipProgress:
    """Follows pip, which prints a line for each requirement and another before it unpacks."""

    def __init__(self, total: int, file: Path) -> None:
        self._wanted, self._file = total, file
        self._begun, self._pace, self._last = 0, Pace(), time.monotonic()

    def read(self, line: str) -> None:
        if line.startswith(("Ignoring ", "Requirement already ")):
            self._wanted -= 1
        elif line.startswith(("Collecting ", "Processing ")):
            self._begun, now = self._begun + 1, time.monotonic()
            self._pace.note(1, now - self._last)
            self._last, left = now, max(self._wanted - self._begun, 0)
            text = f"fetching package {self._begun} of {self._begun + left}"
            write_file(self._file, with_time_left(text, self._pace.seconds_for(left + 1)))
        elif line.startswith("Installing collected "):
            write_file(self._file, "unpacking")
