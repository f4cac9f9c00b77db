"""What a distiller, model or rules, makes of a batch."""

from dataclasses import dataclass, field

from backtrail.model import Summary


@dataclass
class Observation:
    type: str
    title: str
    narrative: str = ""
    facts: list[str] = field(default_factory=list)
    concepts: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    sources: list[int] = field(default_factory=list)
    supersedes: list[int] = field(default_factory=list)


@dataclass
class Distilled:
    observations: list[Observation]
    summary: Summary | None
