"""How a client reaches its own worker. On the hook's fast path, so it imports almost nothing."""

import _socket
import time

from backtrail.base.system import IS_WINDOWS, is_held, raw, slashed, variable

# A larger payload is not read to its end, and its event is reported as missed.
MOST_BYTES = 64 << 20

ADDRESS_FILE = "worker.address"

PACKAGE = slashed(__file__).rsplit("/", 2)[0]
# A wheel carries hooks/, viewer/ and the manifest inside the package; a checkout, two levels up.
ROOT = PACKAGE if raw.access(PACKAGE + "/hooks", raw.F_OK) else PACKAGE.rsplit("/", 2)[0]


class Address:
    """A worker that was alive, and owned its port, a moment ago."""

    def __init__(self, port: str, pid: str, version: str, token: str) -> None:
        self.port, self.pid, self.version, self.token = int(port), int(pid), version, token

    def post(self, path: str, content: bytes, deadline: float) -> "bytes | None":
        """Return the body of a successful answer. After None, the worker may still have acted."""
        request = (
            f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\n"
            f"Authorization: Bearer {self.token}\r\n"
            f"Connection: close\r\nContent-Length: {len(content)}\r\n\r\n"
        )
        connection, response = _socket.socket(), b""
        try:
            connection.settimeout(max(deadline - time.monotonic(), 0.01))
            # The host is given as bytes, because a str makes Python import the idna codec.
            connection.connect((b"127.0.0.1", self.port))
            connection.sendall(request.encode() + content)
            while True:
                # At 0, what is waiting is still read, however long we were kept from running.
                connection.settimeout(max(deadline - time.monotonic(), 0))
                if not (chunk := connection.recv(1 << 16)):
                    break
                response += chunk
        except OSError:
            pass  # the answer may be whole all the same
        finally:
            connection.close()
        head, _, body = response.partition(b"\r\n\r\n")
        whole = b"content-length: %d\r\n" % len(body) in head.lower() + b"\r\n"
        return body if whole and head.startswith(b"HTTP/1.1 200") else None


def data_folder() -> str:
    user = variable(b"USERPROFILE" if IS_WINDOWS else b"HOME") or b""
    folder = variable(b"BACKTRAIL_HOME") or user + b"/.backtrail"
    return folder.decode("utf-8", "surrogateescape")


def find_worker(folder: str) -> "Address | None":
    """Return the worker of this data folder, if there is one.

    It locks the address file once that is written, and lets go before it closes its port. A file
    that nobody holds is stale, and whoever listens on its port now is a stranger.
    """
    try:
        with open(f"{folder}/{ADDRESS_FILE}", "rb", buffering=0) as file:
            if not is_held(file.fileno()):
                return None
            port, pid, version = file.read().decode().split()
        return Address(port, pid, version, _read(f"{folder}/token").strip())
    except (OSError, ValueError):
        return None


def version_at(root: str = ROOT) -> str:
    """The plugin manifest is the one source of the version."""
    return _read(root + "/.claude-plugin/plugin.json").partition('"version"')[2].split('"')[1]


def is_newer(version: str, than: str) -> bool:
    return _numbers(version) > _numbers(than)


def _numbers(version: str) -> "list[int]":
    return [int(part) for part in version.partition("-")[0].split(".") if part.isdigit()]


def _read(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return file.read().decode()
