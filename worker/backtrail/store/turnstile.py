"""Lets two processes take turns at writing.

SQLite has no queue: a hook would sleep and try again, and find that an import has begun its next
transaction. So whoever waits for the database holds this lock meanwhile.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from backtrail.base.system.locks import locked

# It is only a courtesy, and its holder may be frozen.
PATIENCE = 0.1


@contextmanager
def passing(turnstile: Path | None) -> Iterator[None]:
    deadline = time.monotonic() + PATIENCE
    with ExitStack() as held:
        with suppress(OSError):  # a full disk is the database's to report
            while turnstile and time.monotonic() < deadline:
                if held.enter_context(locked(turnstile, wait=False)):
                    break
                held.close()
                time.sleep(0.001)
        yield
