"""Tells a lesson when its trigger fires, and one that was learned after the session began."""

from backtrail import triggers
from backtrail.model import Record
from backtrail.recall.known import Known
from backtrail.recall.page import Page, short_page
from backtrail.recall.recipient import Recipient
from backtrail.recall.rendering import lesson_line, reminder_line
from backtrail.repo.profile import Profile
from backtrail.store import lessons, sessions, wrong_hints
from backtrail.store.connection import Database

MOST_TOKENS = 500
REMINDER, NEW = "Remember:", "The user has just asked for this in another session:"


class TriggeredLessons:
    """Every hook asks for them, so they are read again only when one has changed."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._read: dict[int, tuple[object, list[Record]]] = {}

    def of(self, db: Database, project_id: int) -> list[Record]:
        stamp = lessons.trigger_stamp(db)
        if self._read.get(project_id, (None,))[0] != stamp:
            found = lessons.with_triggers(db, project_id)
            topics = {one.topic for one in found if one.project_id} - {None}
            once = [one for one in found if one.project_id or one.topic not in topics]
            self._read[project_id] = stamp, sorted(once, key=lambda one: -(one.sessions or 1))
        return self._read[project_id][1]

    def still_holding(self, recipient: Recipient, found: list[Record]) -> list[Record]:
        db, stored = recipient.db, recipient.stored
        known = Known(db, self._profile, stored.project.id, stored.event.place)
        return [
            lesson
            for lesson in found
            if lesson.project_id or lesson.kind == "note" or lesson in known.lessons
            if not known.why_outdated(lesson)
        ]


def reminders(recipient: Recipient, record: Record, triggered: TriggeredLessons) -> Page:
    db, page = recipient.db, short_page(MOST_TOKENS, REMINDER)
    every = triggered.of(db, recipient.stored.project.id)
    fired = [one for one in every if one.when and triggers.reminds(one.when, record)]
    due = [one for one in fired if one.id not in recipient.ids_told("reminder", "hold")]
    for lesson in triggered.still_holding(recipient, due):
        if not wrong_hints.among(db, [lesson.id]):
            was_briefed = lesson.id in recipient.ids_told("start", "handover", "subagent")
            page.add(REMINDER, reminder_line(lesson, was_briefed), [lesson.id])
    return page


def news(recipient: Recipient, profile: Profile) -> Page:
    """The model may still have been reading the last session when this one was briefed."""
    db, stored, page = recipient.db, recipient.stored, short_page(MOST_TOKENS, NEW)
    began = sessions.started_at(db, stored.session_id)
    known = Known(db, profile, stored.project.id, stored.event.place)
    for lesson in lessons.learned_since(db, stored.project.id, began):
        was_told = lesson.id in recipient.ids_told("start", "handover", "new")
        if not was_told and recipient.is_news(lesson) and not known.why_left_out(lesson):
            page.add(NEW, lesson_line(lesson), [lesson.id])
    return page
