"""Threads with their turns, and where those lie on a timeline."""

import sys
from dataclasses import dataclass

from backtrail.memory.facade import Memory
from backtrail.model import Heading, Project, Record
from backtrail.repo.scope import Caller

LATEST, MOST = 10, 60
SHORTEST_AXIS = 86_400


@dataclass(frozen=True)
class Thread:
    record: Record
    turns: list[Heading]  # their summaries, oldest first

    @property
    def began(self) -> float:
        return self.turns[0].at if self.turns else self.record.at


@dataclass(frozen=True)
class Timeline:
    threads: list[Thread]
    start: float
    end: float

    @classmethod
    def of(cls, threads: list[Thread]) -> "Timeline":
        end = max(thread.record.at for thread in threads)
        return cls(threads, min(end - SHORTEST_AXIS, *(thread.began for thread in threads)), end)

    def place(self, at: float) -> str:
        return f"{(at - self.start) / (self.end - self.start):.1%}"

    def places(self, thread: Thread) -> list[str]:
        return list(dict.fromkeys(self.place(turn.at) for turn in thread.turns))


def load_timelines(memory: Memory, project: Project) -> list[Timeline]:
    """The latest threads, and then the earlier ones, whose weeks would squeeze the latest."""
    found = [_with_turns(memory, one) for one in memory.knowledge.threads(Caller(), project, MOST)]
    return [Timeline.of(part) for part in (found[:LATEST], found[LATEST:]) if part]


def load_thread(memory: Memory, record: Record) -> Thread:
    """Open or closed as on its project's page: a merge closes one without changing its record."""
    if record.standing == "open" and record.project:
        project = memory.project_named(record.project)
        settled = memory.knowledge.threads(Caller(), project, sys.maxsize)
        record.standing = next((one.standing for one in settled if one.id == record.id), "closed")
    return _with_turns(memory, record)


def _with_turns(memory: Memory, record: Record) -> Thread:
    turns = memory.views.headings(record.sources)
    return Thread(record, sorted(turns, key=lambda turn: (turn.at, turn.id)))
