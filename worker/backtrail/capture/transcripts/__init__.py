"""One small reader for each agent, from its transcripts to hook payloads."""

from dataclasses import dataclass
from datetime import datetime

from backtrail.edge.adapters.payload import string
from backtrail.edge.event import Json


@dataclass(frozen=True)
class Moment:
    id: str
    at: float
    payload: Json
    branch: str | None = None
    headless: bool = False
    remote: str = ""  # the URL of the repository
    commit: str = ""  # the commit at which the session began


def time_of(row: Json) -> float | None:
    try:
        return datetime.fromisoformat(string(row.get("timestamp"))).timestamp()
    except (ValueError, OverflowError):
        return None
