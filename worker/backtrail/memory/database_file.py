"""Work on the database as a file. Commands do it in their own process, since it needs no worker."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.clock import Clock
from backtrail.store import projects
from backtrail.store.file import encrypting, keys, restoring
from backtrail.store.file.driver import Damaged
from backtrail.store.file.opening import WrongKey, open_store


@dataclass(frozen=True)
class DatabaseFile:
    home: Home
    clock: Clock

    def damage(self) -> str | None:
        """Return what is damaged in the file, or None. Any other failure to open it is raised."""
        try:
            with closing(open_store(self.home, self.clock)) as store:
                store.check()
        except WrongKey:
            raise
        except Damaged as error:
            return str(error)
        return None

    def full_text_agrees(self) -> bool:
        """Return whether the full-text index holds exactly the words of the records."""
        with closing(open_store(self.home, self.clock)) as store:
            return store.full_text_agrees()

    def rebuild_full_text(self) -> None:
        with closing(open_store(self.home, self.clock)) as store:
            store.rebuild_full_text()

    def recorded_folders(self) -> list[str]:
        """Return the root of every checkout on record, or none if the file cannot be opened."""
        if not self.home.database.exists():
            return []
        try:
            with closing(open_store(self.home, self.clock)) as store, store.reading() as db:
                return [checkout.root for checkout in projects.checkouts(db)]
        except BacktrailError:
            return []

    def restore(self, backup: Path) -> Path:
        """Put a backup in place, and return the file that keeps what was there before.

        No worker may be running.
        """
        return restoring.restore(self.home, self.clock, backup)

    def set_encrypted(self, encrypted: bool) -> int:
        """Encrypt or decrypt the database and its backups, and return how many files changed.

        No worker may be running.
        """
        return encrypting.convert_all(self.home, self.clock, encrypted)

    @property
    def key_file(self) -> Path | None:
        """The file that holds the encryption key, or None if the system's keyring does."""
        return keys.key_file(self.home)
