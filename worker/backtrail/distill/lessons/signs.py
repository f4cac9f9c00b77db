"""One occurrence of what may, if it returns, be a lesson."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from backtrail.model import Record


@dataclass(frozen=True)
class Sign:
    topic: str
    type: str
    # A function words it from all of the evidence. Empty if this speaks against the lesson.
    claim: str | Callable[[list[Record]], str]
    sources: tuple[Record, ...]
    least_sessions: int
    is_outright: bool = False  # the user put it as a rule
    scope: Literal["project", "shareable", "everywhere"] = "project"
