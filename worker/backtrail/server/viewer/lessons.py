"""Lessons with their evidence, in the order in which a page shows them."""

from dataclasses import dataclass

from backtrail.memory.facade import Memory
from backtrail.model import Heading, Project, Record
from backtrail.recall.known import HEADINGS
from backtrail.repo.scope import Caller

EVIDENCE_SHOWN = 5
# The reader is the user, of whom the briefing speaks in the third person.
GROUPS = HEADINGS | {"preference": "What you have asked for"}


@dataclass(frozen=True)
class Lesson:
    record: Record
    learned: Record  # which has the evidence: itself, or the lesson that the user put in new words
    evidence: list[Record]
    conflicts: list[Heading]


@dataclass(frozen=True)
class Lessons:
    groups: dict[str, list[Lesson]]
    rejected: list[Record]
    profile_topics: set[str]


def is_lesson(record: Record) -> bool:
    return record.kind == "lesson" or (record.kind == "note" and record.standing is not None)


def load_lesson(memory: Memory, record: Record, most_evidence: int = EVIDENCE_SHOWN) -> Lesson:
    versions = memory.views.earlier_versions(record.id) if record.kind == "note" else []
    conflicts = memory.views.headings(record.conflicts_with)
    learned = next((version for version in versions if version.kind == "lesson"), record)
    conflicts = [other for other in conflicts if not other.superseded_by]
    return Lesson(record, learned, memory.knowledge.evidence(learned, most_evidence), conflicts)


def load_lessons(memory: Memory, project: Project | None) -> Lessons:
    """A project's, with those of the profile; without one, the profile's alone."""
    knowledge = memory.knowledge
    in_force = [load_lesson(memory, record) for record in knowledge.lessons(Caller(), project)]
    # By the evidence alone, so that confirming or editing one does not move it.
    in_force.sort(key=lambda one: (-(one.learned.sessions or 1), -one.learned.at, one.learned.id))
    groups: dict[str, list[Lesson]] = {heading: [] for heading in GROUPS.values()}
    for lesson in in_force:
        groups[GROUPS.get(lesson.record.label, GROUPS["fact"])].append(lesson)
    rejected = knowledge.rejected_lessons(project) if project else []
    return Lessons(
        {heading: found for heading, found in groups.items() if found},
        [*rejected, *knowledge.rejected_lessons(None)],
        {lesson.topic for lesson in knowledge.lessons(Caller(), None) if lesson.topic},
    )
