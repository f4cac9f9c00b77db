"""The time, as the worker believes it. A replay or a test hands in its own."""

import time
from datetime import date


class Clock:
    def now(self) -> float:
        return time.time()

    def today(self) -> date:
        return date.fromtimestamp(self.now())
