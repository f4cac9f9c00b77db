from backtrail.clock import Clock


class MovableClock(Clock):
    """It runs like the real one, from wherever it is put."""

    def __init__(self):
        self.ahead = 0.0

    def now(self):
        return super().now() + self.ahead
