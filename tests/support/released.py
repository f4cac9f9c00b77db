"""What releases left behind: each a store with rows in every table, and 0.1.0 its code."""

import gzip
import json
import sys
import tarfile
from datetime import datetime

from backtrail.launch import environment
from tests.support.interface import RELEASES

FULL = RELEASES / "0.1.0" / "full"


def unpacked(name, release="0.1.0"):
    return gzip.decompress((RELEASES / release / "full" / f"{name}.gz").read_bytes())


def objects_in(name, release="0.1.0"):
    return list(map(json.loads, unpacked(name, release).splitlines()))


def open_full_store(memory, release="0.1.0"):
    """An hour after it was written, so that nothing in it has expired."""
    stored = objects_in("records.jsonl", release)
    last = max(datetime.fromisoformat(one["created_at"]) for one in stored)
    memory.clock.ahead += last.timestamp() + 3600 - memory.clock.now()
    memory.facade.close()
    memory.home.database.write_bytes(unpacked("backtrail.db", release))
    memory.restart()
    return memory


def released_code(folder, cache):
    """`git archive` of a0a989c, without tests and docs. It borrows the tests' environment."""
    with tarfile.open(RELEASES / "0.1.0" / "code.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    if not (link := environment.folder(folder, cache)).exists():
        link.symlink_to(sys.prefix)
    return folder
