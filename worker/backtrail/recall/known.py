"""What is known of a project as it stands: the lessons in force, and the threads that are open."""

from dataclasses import dataclass
from functools import cached_property

from backtrail.base.place import Place
from backtrail.distill.lessons.contradictions import contradicts
from backtrail.model import IN_FORCE, Progress, Record
from backtrail.repo import branches
from backtrail.repo.commands import is_outdated
from backtrail.repo.profile import Profile
from backtrail.store import lessons, sessions, threads
from backtrail.store.connection import Database

MOST_LESSONS, MOST_THREADS = 150, 30
# A command that so many sessions have done without is no longer how things are done.
DISUSE_SESSIONS = 30
# Work on a trunk has no merge to end it.
TRUNK_THREAD_SECONDS = 14 * 86_400

HEADINGS = {
    "preference": "What the user has asked for",
    "procedure": "Commands",
    "pitfall": "Pitfalls",
    "decision": "Decided",
    "fact": "Facts",
}


@dataclass
class Known:
    db: Database
    profile: Profile
    project_id: int | None  # None for the profile alone, and the threads of all projects
    place: Place | None = None

    @cached_property
    def lessons(self) -> list[Record]:
        """The best founded first."""
        own = (
            lessons.of_project(self.db, self.project_id, IN_FORCE, MOST_LESSONS)
            if self.project_id
            else []
        )
        topics = {lesson.topic for lesson in own} - {None}
        shared = [
            lesson
            for lesson in self.profile.for_project(self.db, self.project_id)
            if lesson.topic not in topics
        ]
        found = [lesson for lesson in own if self._still_holds(lesson)] + shared
        rulings = [one for one in found if one.origin == "user" or one.type != "preference"]
        found = [
            old
            for old in found
            if old.kind == "note" or not any(contradicts(new, old) for new in rulings)
        ]
        return sorted(found, key=lambda one: (one.origin != "user", -(one.sessions or 1), -one.at))

    @cached_property
    def threads(self) -> list[Record]:
        """The latest first."""
        return threads.newest(self.db, self.project_id, MOST_THREADS)

    def of_type(self, *types: str) -> list[Record]:
        return [lesson for lesson in self.lessons if lesson.type in types]

    def is_open(self, thread: Record) -> bool:
        if thread.standing != "open":
            return False
        if branches.is_trunk(thread.branch):
            is_recent = thread.at > self.db.clock.now() - TRUNK_THREAD_SECONDS
            return is_recent and bool(Progress.from_text(thread.text).open)
        return not (self.place and branches.is_finished(self.place, thread.branch or ""))

    def settled(self, thread: Record) -> Record:
        """With the standing that git and the time give it."""
        thread.standing = "open" if self.is_open(thread) else "closed"
        return thread

    def _still_holds(self, lesson: Record) -> bool:
        if lesson.kind == "note":
            return True
        is_counted = lesson.made_by == "rules" and lesson.type == "procedure"
        if is_counted and lesson.origin != "user" and lesson.at < self._disused_before:
            return False
        return not (self.place and is_outdated(lesson, self.place))

    @cached_property
    def _disused_before(self) -> float:
        return sessions.start_of_last(self.db, self.project_id or 0, DISUSE_SESSIONS)


def as_markdown(known: Known) -> str:
    """For a CLAUDE.md, so without ids."""
    parts = []
    for type_, heading in (HEADINGS | {"preference": "How to work"}).items():
        found = [
            one for one in known.lessons if (one.type if one.type in HEADINGS else "fact") == type_
        ]
        lines = [f"- {' '.join(lesson.text.split())}" for lesson in found]
        parts += ["\n".join([f"## {heading}", "", *lines])] if lines else []
    return "\n\n".join(parts)
