"""Who gets in: the holder of the token everywhere, and the owner's browser to the viewer."""

import hmac
import os
import platform
import secrets
import socket
import sys
import time
from pathlib import Path

from backtrail.base.files import write_file
from backtrail.base.home import Home

LINK_SECONDS = 86_400
_ESTABLISHED = "01"
_SOCKET_TABLES = {socket.AF_INET: Path("/proc/net/tcp"), socket.AF_INET6: Path("/proc/net/tcp6")}


class Access:
    def __init__(self, home: Home) -> None:
        self.token = _ensure_token(home)
        # Browsers send a cookie to every port of a host, so it must not be the token itself.
        self.cookie = hmac.new(self.token.encode(), b"viewer", "sha256").hexdigest()
        self.cookie_name = (
            "backtrail-" + hmac.new(self.token.encode(), b"name", "sha256").hexdigest()[:8]
        )
        self._keys: dict[str, float] = {}

    def is_token(self, authorization: str) -> bool:
        scheme, _, token = authorization.partition(" ")
        return scheme.lower() == "bearer" and _same(token.strip(), self.token)

    def is_cookie(self, value: str) -> bool:
        return _same(value, self.cookie)

    def viewer_address(self, port: int) -> str:
        return f"http://localhost:{port}" if system_shows_owners() else self.one_time_link(port)

    def one_time_link(self, port: int) -> str:
        now, key = time.monotonic(), secrets.token_urlsafe(16)
        self._keys = {old: until for old, until in self._keys.items() if until > now}
        self._keys[key] = now + LINK_SECONDS
        # Not `localhost`, which may lead to somebody else's listener on ::1.
        return f"http://127.0.0.1:{port}/?key={key}"

    def redeem(self, key: str) -> bool:
        return self._keys.pop(key, float("-inf")) > time.monotonic()


def system_shows_owners() -> bool:
    """Under WSL, a browser connects through a relay that is not the user's."""
    return _SOCKET_TABLES[socket.AF_INET].exists() and "microsoft" not in platform.release().lower()


def is_owners_socket(client: tuple[str, int], server: tuple[str, int]) -> bool:
    """Whether this account holds the other end of a connection."""
    for family, table in _SOCKET_TABLES.items() if system_shows_owners() else ():
        ends = [_as_listed(family, *client), _as_listed(family, *server), _ESTABLISHED]
        for line in table.read_text().splitlines() if table.exists() else ():
            # Only an established socket counts: a closed one is listed as root's.
            if (columns := line.split())[1:4] == ends:
                return columns[7] == str(os.geteuid())
    return False


def _as_listed(family: int, host: str, port: int) -> str:
    packed = socket.inet_pton(family, host if family == socket.AF_INET else f"::ffff:{host}")
    words = (int.from_bytes(packed[n : n + 4], sys.byteorder) for n in range(0, len(packed), 4))
    return "".join(f"{word:08X}" for word in words) + f":{port:04X}"


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def _ensure_token(home: Home) -> str:
    token = home.token.read_text(errors="replace").strip() if home.token.exists() else ""
    if len(token) < 16 or not token.isascii() or not token.isprintable():
        write_file(home.token, token := secrets.token_hex(32))
    return token
