"""The line to the hub. Whatever goes wrong on it becomes one sentence, without the password."""

import os
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from backtrail.base.errors import BacktrailError
from backtrail.base.text import headline

ANSWER_SECONDS = 60
_DEFAULTS = {"connect_timeout": "10", "application_name": "backtrail"}
# The first that libpq's message holds gives the remedy.
# libpq gives no code for a failure to connect.
_REMEDIES = {
    "root certificate file": (
        "could not be trusted ({reason}); add sslrootcert=FILE to sync_url, with the certificate "
        "of the hub's authority, or sslrootcert=system if that is a public one"
    ),
    "password": "did not accept the password of {user}; correct it in sync_url or ~/.pgpass",
    "not permitted to log in": "does not let {user} log in; ask its administrator",
    "does not exist": "refused the connection ({reason}); correct sync_url",
    "pg_hba.conf": "refused the connection ({reason}); ask its administrator",
    "certificate": "could not be trusted ({reason}); check sslmode and sslrootcert in sync_url",
    "SSL": "could not be reached securely ({reason}); check sslmode in sync_url",
    "": "cannot be reached ({reason}); check sync_url and the network",
}


class HubError(BacktrailError):
    """It stands in the way of every project."""


class Refused(BacktrailError):
    """It stands in the way of one project."""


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
            reason = self.reason(error)
            remedy = next(remedy for sign, remedy in _REMEDIES.items() if sign in reason)
            remedy = remedy.format(reason=reason, user=self._parts.get("user", "your role"))
            raise HubError(f"The hub at {self.name} {remedy}.") from None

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
        """One transaction, sent whole, so that a client that is cut off holds no lock."""
        try:
            with self._deadline():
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

    @contextmanager
    def _deadline(self) -> Iterator[None]:
        """A server that is frozen still acknowledges packets, so libpq would wait for ever."""

        def hang_up() -> None:
            with suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)

        with socket.socket(fileno=os.dup(self._connection.fileno())) as line:
            timer = threading.Timer(ANSWER_SECONDS, hang_up)
            timer.daemon = True
            timer.start()
            try:
                yield
            finally:
                timer.cancel()
