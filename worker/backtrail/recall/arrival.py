"""Who is about to be briefed."""

import re
from dataclasses import dataclass
from functools import cached_property

from backtrail.base.place import Place
from backtrail.capture.intake import Stored
from backtrail.hosts.registry import HOSTS
from backtrail.model import Project

_IMPORT = re.compile(r"(?m)^@(\S+)")


@dataclass(frozen=True)
class Arrival:
    project: Project
    place: Place | None = None
    session_id: int | None = None
    client_pid: int | None = None
    cause: str | None = None
    agent: str | None = None
    task: str | None = None  # of a subagent: the key of the turn that it serves

    @classmethod
    def of(cls, stored: Stored) -> "Arrival":
        event = stored.event
        task = (event.turn or "unknown") if event.action == "subagent_start" else None
        session = stored.session_id, event.client_pid, event.cause
        return cls(stored.project, event.place, *session, event.agent, task)

    @cached_property
    def instructions(self) -> str:
        """What its client has loaded by itself. A subagent may not have been given that."""
        if not self.place or not self.agent or self.task:
            return ""
        own = "\n".join(self.place.read(name) or "" for name in HOSTS[self.agent].instruction_files)
        return "\n".join([own, *(self.place.read(name) or "" for name in _IMPORT.findall(own))])
