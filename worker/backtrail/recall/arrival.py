"""Who is about to be briefed."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from backtrail.base.place import Place
from backtrail.capture.intake import Stored
from backtrail.hosts.registry import HOSTS
from backtrail.model import Project, Record
from backtrail.store.file_notes import prefix_of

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
    transcript: str = ""

    @classmethod
    def of(cls, stored: Stored) -> "Arrival":
        event = stored.event
        task = (event.turn or "unknown") if event.action == "subagent_start" else None
        session = stored.session_id, event.client_pid, event.cause
        return cls(stored.project, event.place, *session, event.agent, task, event.transcript)

    @cached_property
    def instructions(self) -> str:
        """Return the instructions that the client loads itself. A subagent may lack them."""
        if not self.place or not self.agent or self.task:
            return ""
        names = HOSTS[self.agent].loaded_instruction_files(self.place.worktree)
        own = "\n".join(self.place.read(name) or "" for name in names)
        imported = (self.place.read(name) or "" for name in _IMPORT.findall(own))
        return "\n".join([own, *imported, *self._own_notes.values()])

    def has_loaded(self, note: Record) -> bool:
        """Return whether the client has loaded the note's lines, or lists the note's file."""
        if note.uid.startswith(self._listed_files):
            return True
        # An import puts the line that leads a list in front of each bullet.
        cuts = re.finditer(r"\A|(?<=:) ", note.text[:300])
        return any(
            _lines(f"{note.text[: cut.start()]}\n{note.text[cut.end() :]}") <= self._loaded_lines
            for cut in cuts
        )

    @cached_property
    def _own_notes(self) -> dict[Path, str]:
        if not self.place or not self.agent or self.task:
            return {}
        return HOSTS[self.agent].own_notes(self.place.root, self.transcript)

    @cached_property
    def _listed_files(self) -> tuple[str, ...]:
        return tuple(prefix_of(path) for path, text in self._own_notes.items() if not text)

    @cached_property
    def _loaded_lines(self) -> set[str]:
        return _lines(self.instructions)


def _lines(text: str) -> set[str]:
    return {" ".join(line.lstrip(" \t-*+").split()) for line in text.split("\n")} - {""}
