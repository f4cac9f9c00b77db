"""The user's profile: lessons that belong to no project, and so open sessions in all."""

from dataclasses import dataclass

from backtrail.events.pauses import Pauses
from backtrail.model import IN_FORCE, Heading, Record
from backtrail.repo.pausing import switched_off
from backtrail.settings import SettingsFile
from backtrail.store import evidence, lessons, records
from backtrail.store.connection import Database

MOST = 100
# A concept of a lesson that the user said to hold in all projects.
EVERYWHERE_MARK = "everywhere"


@dataclass(frozen=True)
class Profile:
    pauses: Pauses
    settings: SettingsFile

    def for_project(self, db: Database, project_id: int | None) -> list[Record]:
        """Less what the user has rejected in that project."""
        found = lessons.of_project(db, None, IN_FORCE, MOST)
        withheld = self.withheld(db, [*found])
        return [
            lesson
            for lesson in found
            if lesson.id not in withheld
            and not evidence.banned_at(db, lesson.topic or "", project_id)
        ]

    def switched_off(self, db: Database) -> set[int]:
        return switched_off(db, self.pauses, self.settings.load().switches)

    def withheld(self, db: Database, headings: list[Heading]) -> set[int]:
        """Those that rest on too few projects, once the paused and excluded are left out."""
        ids = [
            heading.id for heading in headings if heading.kind == "lesson" and not heading.project
        ]
        off, found = self.switched_off(db) if ids else set(), set()
        for lesson in records.get(db, ids):
            origins = lessons.projects_of(db, lesson.id)
            needed = 1 if EVERYWHERE_MARK in lesson.concepts else 2
            if origins and len(origins - off) < needed:
                found.add(lesson.id)
        return found
