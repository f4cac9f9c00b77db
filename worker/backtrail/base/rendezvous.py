"""How a client finds its own worker. On the hook's fast path, so it imports almost nothing."""

import fcntl
import posix

# Of a payload. Past it the rest is not read, and the event is reported as missed.
MOST_BYTES = 64 << 20

ADDRESS_FILE = "worker.address"

PACKAGE = __file__.rsplit("/", 2)[0]
# A wheel carries hooks/, viewer/ and the manifest inside the package; a checkout, two levels up.
ROOT = PACKAGE if posix.access(PACKAGE + "/hooks", posix.F_OK) else PACKAGE.rsplit("/", 2)[0]


class Address:
    """A worker that was alive, and owned its port, a moment ago."""

    def __init__(self, port: str, pid: str, version: str, token: str) -> None:
        self.port, self.pid, self.version, self.token = int(port), int(pid), version, token


def data_folder() -> str:
    chosen = posix.environ.get(b"BACKTRAIL_HOME")
    folder = chosen or posix.environ.get(b"HOME", b"") + b"/.backtrail"
    return folder.decode("utf-8", "surrogateescape")


def find_worker(folder: str) -> "Address | None":
    """The worker of this data folder, if there is one.

    It locks the address file before naming it so, and lets go before it closes its port. A file
    that nobody holds is stale, and whoever listens on its port now is a stranger.
    """
    try:
        with open(f"{folder}/{ADDRESS_FILE}", "rb", buffering=0) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return None
            except BlockingIOError:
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
