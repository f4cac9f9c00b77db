"""The line to the hub. Whatever goes wrong on it becomes one sentence, without the password."""

import socket
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from backtrail.base.errors import BacktrailError
from backtrail.base.loop import deadline
from backtrail.base.text import headline

ANSWER_SECONDS = 60
_DEFAULTS = {"connect_timeout": "10", "application_name": "backtrail"}


class HubError(BacktrailError):
    """A failure that stands in the way of every project."""


class Refused(BacktrailError):
    """A refusal that stands in the way of one project."""


class Address:
    def __init__(self, url: str) -> None:
        try:
            self._parts = {key: str(value) for key, value in conninfo_to_dict(url).items()}
        except psycopg.Error:
            self._parts = {"host": "@"}
        host, port, database = (self._parts.get(key, "") for key in ("host", "port", "dbname"))
        # libpq takes a password with an @ or a / for these, and would repeat it in its errors.
        if "@" in host + database or port.strip("0123456789,"):
            raise HubError(
                "sync_url is not a PostgreSQL address; it looks like "
                "postgresql://USER@HOST/DATABASE, and a password in it must be percent-encoded."
            )
        user = self._parts.get("user", "")
        self.name = f"{user and user + '@'}{host or 'localhost'}{port and ':' + port}/{database}"

    def connect(self) -> psycopg.Connection[tuple[Any, ...]]:
        options: dict[str, Any] = {**_DEFAULTS, **self._parts, "client_encoding": "utf8"}
        try:
            # Nothing is prepared, and no transaction stays open, so a pooler may stand between.
            return psycopg.connect(autocommit=True, prepare_threshold=None, **options)
        except psycopg.Error as error:
            # libpq gives no code for a failure to connect, so its own words name the cause.
            raise HubError(
                f"The hub at {self.name} cannot be reached ({self.reason(error)}); check the "
                "network, and the user, password, sslmode and sslrootcert (a file, or "
                "sslrootcert=system) in sync_url."
            ) from None

    def reason(self, error: psycopg.Error) -> str:
        line = str(error).strip().partition("\n")[0]
        for key in ("password", "sslpassword"):
            # A shorter one would be found inside ordinary words.
            if len(secret := self._parts.get(key, "")) > 8:
                line = line.replace(secret, "…")
        return headline(line.rpartition("failed: ")[2].removeprefix("FATAL:"), 200).rstrip(".")


class Connection:
    def __init__(self, address: Address) -> None:
        self.address, self._connection = address, address.connect()

    def close(self) -> None:
        self._connection.close()

    def ask(self, sql: str, values: Sequence[Any] | None = None) -> list[tuple[Any, ...]]:
        """Run one transaction. It is sent whole, so that a client that is cut off holds no lock."""
        try:
            with deadline(ANSWER_SECONDS, self._hang_up):
                cursor = self._connection.execute(sql.encode(), values)
                return cursor.fetchall() if cursor.description else []
        except psycopg.errors.InsufficientPrivilege as error:
            reason = self.address.reason(error)
            raise Refused(f"The hub refused ({reason}); ask its administrator.") from None
        except psycopg.Error as error:
            name, reason = self.address.name, self.address.reason(error)
            raise HubError(
                f"Sync with {name} broke off ({reason}); it goes on from there next time."
                if isinstance(error, psycopg.OperationalError)
                else f"The hub at {name} reported an error ({reason}); tell its administrator."
            ) from None

    def _hang_up(self) -> None:
        """A frozen server still acknowledges packets, so libpq would wait for it for ever."""
        with (
            suppress(OSError, psycopg.Error),
            socket.socket(fileno=socket.dup(self._connection.fileno())) as line,
        ):
            line.shutdown(socket.SHUT_RDWR)
