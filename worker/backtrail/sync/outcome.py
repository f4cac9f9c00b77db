"""How one sync went. It fills while the sync runs, so it also shows progress."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Offer:
    """What a project would share, for a person to agree to."""

    project: str
    called: str  # on the hub
    counts: dict[str, int]
    newest: list[str]
    former_hub: str | None


@dataclass
class Outcome:
    hub: str = ""
    role: str = ""
    # Records received, erased (here), refused (on arrival), sent and withdrawn (from the hub).
    # "unread" is about how many the pull under way has yet to read.
    tally: Counter[str] = field(default_factory=Counter)
    synced: list[str] = field(default_factory=list)
    unagreed: list[str] = field(default_factory=list)
    offers: list[Offer] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def counts(self) -> dict[str, int]:
        return {n: self.tally[n] for n in ("received", "sent", "erased", "withdrawn", "refused")}

    @property
    def progress(self) -> dict[str, int]:
        return self.counts | {"unread": max(self.tally["unread"], 0)}

    def to_json(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("hub", "role", "synced", "problems")}
        return {**plain, **self.counts, "offers": list(map(vars, self.offers))}
