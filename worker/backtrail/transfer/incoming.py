"""What every source of an import is turned into, and the count of how it went."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from backtrail.model import Record

MOST_ERRORS_NAMED = 20


@dataclass
class Incoming:
    """A record that names its project and session, and refers to others by uid."""

    record: Record
    sources: list[str] = field(default_factory=list)
    superseded_by: str | None = None


@dataclass
class Tally:
    added: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    errors: list[str] = field(default_factory=list)

    def damaged(self, where: str, why: object) -> None:
        self.skipped["damaged"] += 1
        if len(self.errors) < MOST_ERRORS_NAMED:
            self.errors.append(f"{where}: {why}")

    def to_json(self) -> dict[str, Any]:
        return {"added": self.added, "skipped": dict(self.skipped), "errors": self.errors}
