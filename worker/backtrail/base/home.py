"""The folders in which Backtrail keeps its files."""

from __future__ import annotations

import os
import shlex
import shutil
from pathlib import Path

from backtrail.base.rendezvous import ADDRESS_FILE, Address, data_folder, find_worker
from backtrail.base.system import IS_WINDOWS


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
        self.launcher = path / "bin" / ("backtrail.cmd" if IS_WINDOWS else "backtrail")
        self.hook_launcher = path / "bin" / "hook"
        self.plugin = path / "plugin"
        self.address = path / ADDRESS_FILE
        self.state = path / "state"
        self.uninstalled = self.state / "uninstalled"
        self.enforced = self.state / "enforced"  # without it, the hook before a call ends at once
        self.marks = self.state / "marks.json"  # the last id and change that were given out
        self.suspect = self.state / "suspect"  # the next worker checks the database
        self.election = self.state / "worker.lock"
        self.starting = self.state / "start.lock"
        self.importing = self.state / "import.lock"
        self.import_progress = self.state / "import-progress"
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
        """Return a command line for a message. It works when pasted into the user's shell."""
        program = (
            "backtrail" if shutil.which("backtrail") else shlex.quote(self.launcher.as_posix())
        )
        return f"`{program} {arguments}`"


def cache_folder() -> Path:
    return Path(os.environ.get("BACKTRAIL_CACHE") or "~/.cache/backtrail").expanduser().absolute()
