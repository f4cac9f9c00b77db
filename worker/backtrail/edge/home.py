"""Where Backtrail keeps its files, and how it writes them."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from backtrail.edge.rendezvous import ADDRESS_FILE, Address, data_folder, find_worker


class Home:
    """A data folder. docs/reference.md says what each file holds."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path = Path(path or data_folder()).expanduser().absolute()
        self.database = path / "backtrail.db"
        self.settings = path / "settings.json"
        self.token = path / "token"
        self.spool = path / "spool"
        self.backups = path / "backups"
        self.chroma = path / "chroma"
        self.logs = path / "logs"
        self.launcher = path / "bin" / "backtrail"
        self.hook_launcher = path / "bin" / "hook"
        self.plugin = path / "plugin"
        self.address = path / ADDRESS_FILE
        self.state = path / "state"
        self.uninstalled = self.state / "uninstalled"
        self.marks = self.state / "marks.json"  # the last id and change that were given out
        self.suspect = self.state / "suspect"  # the next worker checks the database
        self.election = self.state / "worker.lock"
        self.starting = self.state / "start.lock"
        self.relays = self.state / "relays.lock"

    def create(self) -> Home:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.chmod(0o700)
        for folder in (self.spool, self.logs, self.state, self.launcher.parent):
            folder.mkdir(mode=0o700, exist_ok=True)
        return self

    def worker(self) -> Address | None:
        return find_worker(str(self.path))

    def command(self, arguments: str) -> str:
        """A command line, for a message, that works when pasted into the user's shell."""
        program = "backtrail" if shutil.which("backtrail") else shlex.quote(str(self.launcher))
        return f"`{program} {arguments}`"


def cache_folder() -> Path:
    return Path(os.environ.get("BACKTRAIL_CACHE") or "~/.cache/backtrail").expanduser().absolute()


def write_file(path: Path, text: str, mode: int = 0o600, encoding: str = "utf-8") -> None:
    """Replace the file in one step, so that no reader sees half of it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(text.encode(encoding, "surrogateescape"))
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


def read_object(path: Path) -> dict[str, Any]:
    """A JSON object that people edit: empty if the file is, and ValueError if it is not one."""
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return {}
    # Given bytes, json detects byte-order marks and UTF-16 by itself.
    value = json.loads(data) if data.strip() else {}
    if not isinstance(value, dict):
        raise ValueError("it must hold one JSON object")
    return value


def read_state(path: Path) -> dict[str, Any]:
    """A JSON object that only we write; if it is damaged, we start again."""
    try:
        return read_object(path)
    except (OSError, ValueError):
        return {}


def write_object(path: Path, value: dict[str, Any], mode: int = 0o600) -> None:
    write_file(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n", mode)


@contextlib.contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[bool]:
    """Hold an OS lock, which ends with its process. Yields False if it is taken and not `wait`."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            won = True
        except BlockingIOError:
            won = False
        yield won


def is_locked(path: Path) -> bool:
    with locked(path, wait=False) as won:
        return not won
