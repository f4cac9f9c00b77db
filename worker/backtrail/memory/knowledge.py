"""Lessons, threads and the briefing, as the user sees and steers them."""

from dataclasses import dataclass

from backtrail import trust
from backtrail.base.errors import BadInput
from backtrail.base.place import Place
from backtrail.distill.lessons import reading
from backtrail.hosts.registry import DEFAULT
from backtrail.memory.parts import Parts
from backtrail.model import Project, Record
from backtrail.recall.arrival import Arrival
from backtrail.recall.briefing import briefing
from backtrail.recall.known import Known, as_markdown
from backtrail.repo.scope import Caller
from backtrail.store import lessons, records, studies, threads
from backtrail.store.connection import Database
from backtrail.store.studies import Reading

MOST_REJECTED = 200


@dataclass(frozen=True)
class Price:
    messages: int
    requests: int
    tokens: int  # of input


class Knowledge:
    """Without a project, a method gives the profile, or the threads of all projects."""

    def __init__(self, parts: Parts) -> None:
        self._parts, self._reading = parts, parts.store.reading

    def briefing(self, caller: Caller, project: Project, agent: str | None = DEFAULT.name) -> str:
        """What its next session there would be told. Without an `agent`, nothing is left out."""
        budget = self._parts.settings.current.context_tokens
        arrival = Arrival(project, self._place(caller, project), agent=agent)
        with self._reading() as db:
            return briefing(db, self._parts.profile, arrival, budget).text

    def is_switched_off(self, project: Project) -> bool:
        """Paused or excluded, so that a session there is told nothing."""
        with self._reading() as db:
            return project.id in self._parts.profile.switched_off(db)

    def lessons(self, caller: Caller, project: Project | None) -> list[Record]:
        """Those in force, the best founded first."""
        with self._reading() as db:
            return self._known(db, caller, project).lessons

    def rejected_lessons(self, project: Project | None) -> list[Record]:
        with self._reading() as db:
            return lessons.of_project(
                db, project.id if project else None, ("rejected",), MOST_REJECTED
            )

    def lessons_as_markdown(self, caller: Caller, project: Project | None) -> str:
        with self._reading() as db:
            return as_markdown(self._known(db, caller, project))

    def evidence(self, lesson: Record, limit: int) -> list[Record]:
        """The newest first."""
        with self._reading() as db:
            return sorted(records.get(db, lesson.sources), key=lambda source: -source.at)[:limit]

    def threads(self, caller: Caller, project: Project | None, limit: int) -> list[Record]:
        """The latest first, each open or closed as git and the time have it."""
        with self._reading() as db:
            known = self._known(db, caller, project)
            return list(map(known.settled, threads.newest(db, known.project_id, limit)))

    def confirm(self, caller: Caller, ids: list[int]) -> list[Record]:
        return self._parts.review.judge(caller, ids, "verified")

    def reject(self, caller: Caller, ids: list[int]) -> list[Record]:
        return self._parts.review.judge(caller, ids, "rejected")

    def close(self, caller: Caller, ids: list[int]) -> list[Record]:
        return self._parts.review.judge(caller, ids, "closed")

    def price_of_learning(self, project: Project | None) -> Price:
        """Of having the model read what the user typed, and it has not read yet."""
        with self._reading() as db:
            return Price(*reading.price(db, self._unread(db, project)))

    def learn(self, caller: Caller, project: Project | None) -> None:
        """In the background."""
        trust.only_a_person(caller, "have the model read past sessions")
        if not self._parts.gateway.has_model:
            raise BadInput("There is no model to learn with; set a provider first.")
        with self._parts.store.writing() as db:
            studies.set_reading(db, [turn.id for turn in self._unread(db, project)], Reading.URGENT)
        self._parts.distiller.wake()

    def _unread(self, db: Database, project: Project | None) -> list[studies.Turn]:
        off = self._parts.profile.switched_off(db)
        found = studies.unread(db, project.id if project else None)
        return [turn for turn in found if turn.project_id not in off]

    def _known(self, db: Database, caller: Caller, project: Project | None) -> Known:
        place = self._place(caller, project) if project else None
        return Known(db, self._parts.profile, project.id if project else None, place)

    def _place(self, caller: Caller, project: Project) -> Place | None:
        return self._parts.scopes.checkout(caller, project)
