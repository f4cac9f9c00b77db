"""What is known of a project as it stands: which lessons hold, and which threads are open."""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property

from backtrail import trust
from backtrail.base.place import Place, locate
from backtrail.distill.threads.by_rules import with_later_words
from backtrail.model import IN_FORCE, Lesson, Record, Thread
from backtrail.repo import branches
from backtrail.repo.commands import is_outdated
from backtrail.repo.profile import Profile
from backtrail.store import lessons, projects, sessions, threads
from backtrail.store.connection import Database

MOST_LESSONS, MOST_THREADS = 300, 30
# A command that so many sessions have done without is no longer how things are done.
DISUSE_SESSIONS = 30
# One that is so many times rarer than another for the same purpose is a whim.
RARER = 6
# Work on a trunk has no merge to end it, and without a checkout no merge can be seen.
UNMERGED_SECONDS = 14 * 86_400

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
    project_id: int | None  # None stands for the profile alone, and the threads of all projects.
    place: Place | None = None
    _places: dict[int | None, Place | None] = field(default_factory=dict)

    @cached_property
    def lessons(self) -> list[Record]:
        """These are in force, the best founded first."""
        own = lessons.of_project(self.db, self.project_id or 0, IN_FORCE, MOST_LESSONS)
        topics = {lesson.topic for lesson in own} - {None}
        shared = self.profile.for_project(self.db, self.project_id)
        found = [*own, *(lesson for lesson in shared if lesson.topic not in topics)]
        return sorted(found, key=lambda one: (one.origin != "user", -(one.sessions or 1), -one.at))

    @cached_property
    def opening(self) -> list[Record]:
        """These open each session, as far as there is room."""
        return [lesson for lesson in self.lessons if not self.why_left_out(lesson)]

    def of_type(self, *types: str) -> list[Record]:
        return [one for one in self.lessons if one.type in types and not self.why_outdated(one)]

    def why_left_out(self, record: Record) -> str:
        """Say why a lesson does not open a session, or nothing if it does."""
        lesson = record.lesson or Lesson()
        if not record.approved:
            return "it waits for your review"
        if outdated := self.why_outdated(record):
            return outdated
        if lesson.file:
            return f"it stands in {lesson.file}, and is told by its trigger"
        if trust.is_a_persons(record) or record.kind == "note":
            return ""
        if record.standing == "tentative" and record.made_by == "rules":
            return "its retry gains rights or turns a check off, so it waits for you to confirm it"
        if record.standing == "tentative":
            told = "is told only by its trigger" if lesson.when else "waits to be said again"
            return f"it was seen in one session, and {told}"
        is_founded = lesson.is_stated or (record.sessions or 1) > 1
        if record.type == "decision" or (record.type == "fact" and not is_founded):
            return "it is told when a prompt or a file bears on it"
        rivals = (
            one for one in self.lessons if one.lesson and one.lesson.purpose == lesson.purpose
        )
        if lesson.purpose and any(
            (one.sessions or 0) >= RARER * (record.sessions or 1) for one in rivals
        ):
            return "another command for the same purpose is used far more often"
        return ""

    def why_outdated(self, record: Record) -> str:
        """Say why a lesson no longer holds. One that the user confirmed never goes by disuse."""
        lesson = record.lesson or Lesson()
        if record.kind == "note" or (trust.is_a_persons(record) and not lesson.file):
            return ""
        if lesson.command and record.at < self._disused_before:
            return f"it was not used in the last {DISUSE_SESSIONS} sessions"
        for other in self.lessons if lesson.command else ():
            has_failed = other.lesson and other.lesson.failed_command == lesson.command
            if has_failed and other.at > record.at:
                return f"it has failed since; see {other.citation}"
            if other.type == "preference" and lesson.command in other.text:
                return f"you have said how to use it, in {other.citation}"
        if self.place and is_outdated(record, self.place):
            return f"it is no longer in {lesson.file}" if lesson.file else "what it names is gone"
        return ""

    @cached_property
    def threads(self) -> list[Record]:
        """These are as they were stored, the latest first."""
        return threads.newest(self.db, self.project_id, MOST_THREADS)

    def is_open(self, thread: Record) -> bool:
        if thread.standing != "open":
            return False
        is_recent = thread.at > self.db.clock.now() - UNMERGED_SECONDS
        if branches.is_trunk(thread.branch):
            return is_recent and bool((thread.thread or Thread()).left_to_do)
        place = self._place_of(thread.project_id)
        if not place or not place.in_git:
            return is_recent
        return not branches.is_finished(place, thread.branch or "")

    def settled(self, thread: Record) -> Record:
        """Give it the standing that git and the time do, and what the user has said since."""
        thread.standing = "open" if self.is_open(thread) else "closed"
        return self.with_later_words(thread) if thread.standing == "open" else thread

    def with_later_words(self, thread: Record, session_id: int | None = None) -> Record:
        """Add what the user has said since, in any session or in that one alone."""
        if not thread.thread or not (thread.thread.left_to_do or thread.made_by == "rules"):
            return thread
        later = threads.said_since(self.db, thread, float("inf"))
        later = [one for one in later if session_id in (None, one.session_id)]
        fields = with_later_words(thread.thread, later, thread.branch)
        return replace(thread, thread=fields, text=fields.to_text())

    def _place_of(self, project_id: int | None) -> Place | None:
        if self.place and project_id == self.project_id:
            return self.place
        if project_id not in self._places:
            roots = (c.root for c in projects.checkouts(self.db) if c.project.id == project_id)
            self._places[project_id] = next(map(locate, filter(os.path.isdir, roots)), None)
        return self._places[project_id]

    @cached_property
    def _disused_before(self) -> float:
        return sessions.start_of_last(self.db, self.project_id or 0, DISUSE_SESSIONS)


def as_markdown(known: Known) -> str:
    """It is for a CLAUDE.md, so it has no ids, and nothing that stands there already."""
    found = [one for one in known.lessons if not known.why_outdated(one)]
    found = [one for one in found if not (one.lesson and one.lesson.file)]
    parts = []
    for type_, heading in (HEADINGS | {"preference": "How to work"}).items():
        of_type = [one for one in found if (one.type if one.type in HEADINGS else "fact") == type_]
        lines = [f"- {' '.join(lesson.text.split())}" for lesson in of_type]
        parts += ["\n".join([f"## {heading}", "", *lines])] if lines else []
    return "\n\n".join(parts)
