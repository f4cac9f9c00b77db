"""Lessons, threads and the briefing, as the user sees and steers them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from backtrail import scores, triggers, trust
from backtrail.backtests import Backtest, History
from backtrail.base.errors import BadInput, NotFound
from backtrail.base.place import Place, locate
from backtrail.distill.lessons import by_model, instruction_files
from backtrail.distill.lessons.instruction_files import InstructionFile
from backtrail.distill.threads.by_model import LATEST
from backtrail.hosts.registry import DEFAULT
from backtrail.memory.parts import Parts
from backtrail.model import Project, Record
from backtrail.recall import past_sessions
from backtrail.recall.arrival import Arrival
from backtrail.recall.briefing import briefing
from backtrail.recall.known import Known, as_markdown
from backtrail.recall.page import Page
from backtrail.recall.past_sessions import PastSession
from backtrail.recall.why import Why, why
from backtrail.repo.scope import Caller
from backtrail.store import (
    lessons,
    model_calls,
    projects,
    record_lists,
    records,
    sessions,
    studies,
    threads,
)
from backtrail.store.connection import Database
from backtrail.store.studies import Reading

MOST_LISTED = 200
THREAD_TOKENS = 1_800  # Naming one thread takes at most so many.


@dataclass(frozen=True)
class Price:
    messages: int
    requests: int
    tokens: int  # These are of input.
    files: list[str]  # These hold instructions.


@dataclass(frozen=True)
class Listed:
    lesson: Record
    left_out: str = ""  # This says why it does not open a session, if it does not.
    is_outdated: bool = False  # Then it is not told at all.

    def to_json(self) -> dict[str, Any]:
        when = self.lesson.when
        return self.lesson.to_json() | {
            "left_out": self.left_out or None,
            "told_when": when and triggers.describe(when),
            "can_be_enforced": bool(when and when.on in triggers.ENFORCEABLE),
        }


class Knowledge:
    """Without a project, a method gives the profile, or the threads of all projects."""

    def __init__(self, parts: Parts) -> None:
        self._parts, self._reading = parts, parts.store.reading

    def briefing(self, caller: Caller, project: Project, agent: str | None = DEFAULT.name) -> str:
        """Return what the next session would be told. Without an `agent`, nothing is left out."""
        return self._briefing(caller, project, agent).text

    def _briefing(self, caller: Caller, project: Project, agent: str | None) -> Page:
        budget = self._parts.settings.current.context_tokens
        arrival = Arrival(project, self._place(caller, project), agent=agent)
        with self._reading() as db:
            return briefing(db, self._parts.profile, arrival, budget)

    def is_switched_off(self, project: Project) -> bool:
        """Paused or excluded, so that a session there is told nothing."""
        with self._reading() as db:
            return project.id in self._parts.profile.switched_off(db)

    def lessons(self, caller: Caller, project: Project | None) -> list[Record]:
        """Return those in force that still hold, the best founded first."""
        with self._reading() as db:
            known = self._known(db, caller, project)
            return [lesson for lesson in known.lessons if not known.why_outdated(lesson)]

    def listed(self, caller: Caller, project: Project | None) -> list[Listed]:
        """Return those in force, the best founded first, and then those that are not yet."""
        briefed = self._briefing(caller, project, None).ids if project else []
        with self._reading() as db:
            found = self._listed(db, caller, project)
            scores.add_to(db, [one.lesson for one in found])
        no_room = "the briefing is full, and confirming this lesson would put it first"
        return [
            one
            if one.left_out or not project or one.lesson.id in briefed
            else replace(one, left_out=no_room)
            for one in found
        ]

    def listed_everywhere(self, caller: Caller) -> list[Listed]:
        """Do as `listed` for the profile and all projects, without working out each briefing."""
        with self._reading() as db:
            owners = [None, *(projects.named(db, name) for name in projects.names(db))]
            found = {one.lesson.id: one for o in owners for one in self._listed(db, caller, o)}
            scores.add_to(db, [one.lesson for one in found.values()])
            return list(found.values())

    def _listed(self, db: Database, caller: Caller, project: Project | None) -> list[Listed]:
        known = self._known(db, caller, project)
        tentative = lessons.of_project(db, known.project_id, ("tentative",), MOST_LISTED)
        found = [*known.lessons, *tentative, *lessons.unapproved(db, known.project_id)]
        return [
            Listed(one, known.why_left_out(one), bool(known.why_outdated(one))) for one in found
        ]

    def backtest(self, record_id: int) -> tuple[Record, Backtest]:
        with self._reading() as db:
            (lesson,) = records.get_all(db, [record_id])
        if not lesson.when:
            raise BadInput(
                f"{lesson.citation} has no trigger; lessons --edit ID --when JSON gives one."
            )
        return lesson, self.backtests([lesson])[lesson.id]

    def backtests(self, found: list[Record]) -> dict[int, Backtest]:
        """Try the triggers of these lessons, which may be drafts, reading each session once."""
        with self._reading() as db:
            history, results = History(db), {}
            for lesson in found:
                cited = record_lists.prompts_cited_by(
                    db, records.with_earlier_versions(db, [lesson.id])
                )
                evidence = records.get(db, [heading.id for heading in cited])
                if lesson.when:
                    results[lesson.id] = history.backtest(lesson.when, lesson.project_id, evidence)
            return results

    def enforce(self, caller: Caller, ids: list[int], is_on: bool = True) -> list[Record]:
        return self._parts.review.enforce(caller, ids, is_on)

    def rejected_lessons(self, project: Project | None) -> list[Record]:
        with self._reading() as db:
            return lessons.of_project(
                db, project.id if project else None, ("rejected",), MOST_LISTED
            )

    def lessons_as_markdown(self, caller: Caller, project: Project | None) -> str:
        with self._reading() as db:
            return as_markdown(self._known(db, caller, project))

    def threads(self, caller: Caller, project: Project | None, limit: int) -> list[Record]:
        """Return the threads, the latest first, with the standing that git and time give."""
        with self._reading() as db:
            known = self._known(db, caller, project)
            return list(map(known.settled, threads.newest(db, known.project_id, limit)))

    def sessions(self, project: Project | None, limit: int) -> list[PastSession]:
        with self._reading() as db:
            ids = sessions.with_work(db, project.id if project else None, limit)
            return [past_sessions.describe(db, session_id) for session_id in ids]

    def why(self, caller: Caller, file: str, line: int | None) -> Why:
        """The file says which project is meant, and the caller's folder only if git does not."""
        folder = next(str(one) for one in Path(file).parents if one.is_dir())
        place = locate(folder) if locate(folder).in_git or not caller.place else caller.place
        if not (project := self._parts.projects.known_at(place)):
            raise NotFound(f"Nothing is recorded of the project in {place.worktree}.")
        if Path(file).is_dir():
            raise BadInput(f"{file} is a folder; name a file.")
        with self._reading() as db:
            found = why(db, project.id, place, place.relative(file), line)
        if not found.causes and not Path(file).exists():
            raise NotFound(f"There is no file {found.path}, and no session has changed one.")
        return found

    def confirm(self, caller: Caller, ids: list[int]) -> list[Record]:
        return self._parts.review.judge(caller, ids, "verified")

    def reject(self, caller: Caller, ids: list[int]) -> list[Record]:
        return self._parts.review.judge(caller, ids, "rejected")

    def close(self, caller: Caller, ids: list[int]) -> list[Record]:
        return self._parts.review.judge(caller, ids, "closed")

    def price_of_learning(self, caller: Caller, project: Project | None) -> Price:
        """Return what it would cost to have the model read all that it has not read yet."""
        with self._reading() as db:
            unread = self._unread(db, project)
            messages, requests, tokens = by_model.price(db, unread)
            owners = {turn.project_id for turn in unread} if requests else set()
            named = [one for i in owners for one in threads.newest(db, i, LATEST) if one.files]
        files = self._unread_files(caller, project)
        tokens += sum(file.request([]).tokens + by_model.MOST_LESSON_TOKENS for file in files)
        tokens += len(named) * THREAD_TOKENS
        requests += len(files) + len(named)
        return Price(messages, requests, tokens, [file.name for file in files])

    def learn(self, caller: Caller, project: Project | None, tokens: int | None = None) -> None:
        """Begin it in the background. `tokens` is the price that was named, or else today's."""
        trust.only_a_person(caller, "have the model read past sessions")
        if not self._parts.gateway.has_model:
            raise BadInput("There is no model to learn with; set a provider first.")
        tokens = tokens or self.price_of_learning(caller, project).tokens
        with self._parts.store.writing() as db:
            # Another project's reading may still be under way, on what was agreed for it.
            is_under_way = any(turn.reading == Reading.URGENT for turn in studies.to_read(db))
            model_calls.set_agreed_tokens(db, tokens + model_calls.agreed_tokens(db) * is_under_way)
            studies.set_reading(db, [turn.id for turn in self._unread(db, project)], Reading.URGENT)
        self._parts.distiller.read_instructions(self._unread_files(caller, project))

    def _unread_files(self, caller: Caller, project: Project | None) -> list[InstructionFile]:
        with self._reading() as db:
            every = [project] if project else list({c.project: 0 for c in projects.checkouts(db)})
            off = self._parts.profile.switched_off(db)
        places = {one.id: self._place(caller, one) for one in every if one.id and one.id not in off}
        with self._reading() as db:
            found = (instruction_files.unread(db, i, place) for i, place in places.items() if place)
            return [file for files in found for file in files]

    def _unread(self, db: Database, project: Project | None) -> list[studies.Turn]:
        off = self._parts.profile.switched_off(db)
        found = studies.unread(db, project.id if project else None)
        return [turn for turn in found if turn.project_id not in off]

    def _known(self, db: Database, caller: Caller, project: Project | None) -> Known:
        place = self._place(caller, project) if project else None
        return Known(db, self._parts.profile, project.id if project else None, place)

    def _place(self, caller: Caller, project: Project) -> Place | None:
        return self._parts.scopes.checkout(caller, project)
