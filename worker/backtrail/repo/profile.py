"""The user's profile: lessons that belong to no project, and so open sessions in all."""

import os
from dataclasses import dataclass

from backtrail.events.pauses import Pauses
from backtrail.model import IN_FORCE, Heading, Record
from backtrail.repo.pausing import switched_off
from backtrail.settings import SettingsFile
from backtrail.store import evidence, lessons, projects, record_files, records
from backtrail.store.connection import Database

MOST = 100
SHARED_PATHS = 0.3


@dataclass(frozen=True)
class Profile:
    pauses: Pauses
    settings: SettingsFile

    def for_project(self, db: Database, project_id: int | None) -> list[Record]:
        """Return the profile's lessons, except those that the user rejected in that project."""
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
        """Return the lessons that rest on too few projects, leaving out the paused and excluded."""
        ids = [
            heading.id for heading in headings if heading.kind == "lesson" and not heading.project
        ]
        off, found = self.switched_off(db) if ids else set(), set()
        for lesson in records.get(db, ids):
            origins = lessons.projects_of(db, lesson.id)
            needed = 1 if lesson.lesson and lesson.lesson.holds_everywhere else 2
            if origins and len(origins - off) < needed:
                found.add(lesson.id)
        return found


def are_one_repository(db: Database, first: int, second: int) -> bool:
    """Whether two projects share a folder's name or many files, as two imported clones do."""
    checkouts = projects.checkouts(db)
    names = [
        {os.path.basename(c.root).casefold() for c in checkouts if c.project.id == project_id}
        for project_id in (first, second)
    ]
    one, other = (record_files.nested_paths(db, project_id) for project_id in (first, second))
    has_the_same_files = len(one & other) > SHARED_PATHS * min(len(one), len(other))
    return first == second or bool(names[0] & names[1]) or has_the_same_files
