"""A background thread that does one step after another, and rests when there is none to do."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

REST_SECONDS = 1
REST_AFTER_FAULT_SECONDS = 5


class Loop(ABC):
    def __init__(self, name: str) -> None:
        self._name = name
        self._woken = threading.Event()
        self._has_paused = False
        self.problem: str | None = None

    @abstractmethod
    def step(self) -> bool:
        """Do a little work, and return False if there was none to do."""

    def start(self) -> None:
        # All of its state is in the database, so it can be cut off at any point.
        threading.Thread(target=self._run, name=self._name, daemon=True).start()

    def wake(self) -> None:
        self._woken.set()

    @property
    def is_idle(self) -> bool:
        """Whether it has found nothing to do since it was last woken."""
        return not self._woken.is_set() and self._has_paused

    def _run(self) -> None:
        while True:
            self._has_paused = False
            self._woken.clear()
            try:
                while self.step():
                    pass
                self.problem = None
            except Exception as error:
                if not self.problem:
                    log.exception("The %s is stuck", self._name)
                self.problem = f"The {self._name} is stuck: {str(error).removesuffix('.')}."
            self._has_paused = True
            self._woken.wait(REST_AFTER_FAULT_SECONDS if self.problem else REST_SECONDS)


@contextmanager
def deadline(seconds: float, interrupt: Callable[[], object]) -> Iterator[None]:
    """Call `interrupt` from another thread if the block takes longer than that."""
    timer = threading.Timer(seconds, interrupt)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
