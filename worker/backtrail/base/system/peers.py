"""Finds out who is at the other end of a local connection. Only Linux tells."""

import os
import platform
import socket
import sys
from pathlib import Path

_ESTABLISHED = "01"
_SOCKET_TABLES = {socket.AF_INET: Path("/proc/net/tcp"), socket.AF_INET6: Path("/proc/net/tcp6")}


def system_shows_owners() -> bool:
    """Under WSL, a browser connects through a relay that is not the user's."""
    has_tables = sys.platform == "linux" and _SOCKET_TABLES[socket.AF_INET].exists()
    return has_tables and "microsoft" not in platform.release().lower()


def is_owners_socket(client: tuple[str, int], server: tuple[str, int]) -> bool:
    """Whether this account holds the other end of a connection."""
    for family, table in _SOCKET_TABLES.items() if system_shows_owners() else ():
        ends = [_as_listed(family, *client), _as_listed(family, *server), _ESTABLISHED]
        for line in table.read_text(encoding="ascii").splitlines() if table.exists() else ():
            # Only an established socket counts: a closed one is listed as root's.
            if (columns := line.split())[1:4] == ends:
                return sys.platform == "linux" and columns[7] == str(os.geteuid())
    return False


def _as_listed(family: int, host: str, port: int) -> str:
    packed = socket.inet_pton(family, host if family == socket.AF_INET else f"::ffff:{host}")
    words = (int.from_bytes(packed[n : n + 4], sys.byteorder) for n in range(0, len(packed), 4))
    return "".join(f"{word:08X}" for word in words) + f":{port:04X}"
