"""Whether anybody is using the worker."""

import time
from dataclasses import dataclass, field


@dataclass
class Traffic:
    open_requests: int = 0  # a viewer's stream is one
    last_request_at: float = field(default_factory=time.monotonic)
