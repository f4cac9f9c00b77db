"""Versions of a lesson. New words make a new record, and more evidence does not."""

from dataclasses import replace

from backtrail.base.uids import stable_uid
from backtrail.model import IN_FORCE, Record
from backtrail.store import evidence, lessons, records
from backtrail.store.connection import Database

# A lesson cites one record of each of its latest sessions.
MOST_SESSIONS = 100


def current_of(db: Database, versions: list[Record]) -> Record | None:
    """Return the current one of a project's versions. A merge or an import can leave two."""
    current = [version for version in versions if not version.superseded_by]
    current.sort(key=lambda version: version.origin != "user" and version.standing != "rejected")
    for twin in current[1:]:
        records.set_superseded(db, twin.id, current[0].id, max(twin.at, current[0].at))
    return next(iter([*current, *versions]), None)


def save(db: Database, lesson: Record, old: Record | None) -> int:
    if old and old.text == lesson.text:
        is_confirmed = old.origin == "user"
        kept = replace(old, at=lesson.at, sources=lesson.sources, sessions=lesson.sessions)
        if is_confirmed:
            kept.standing = "verified"
        else:
            kept.standing, kept.lesson, kept.files = lesson.standing, lesson.lesson, lesson.files
        if kept != replace(old, sources=lesson.sources) or {*old.sources} != {*lesson.sources}:
            records.rewrite(db, old.id, kept)
        return old.id
    lesson_id = add(db, replace(lesson, pinned=bool(old and old.pinned)))
    if old:
        records.set_superseded(db, old.id, lesson_id, max(lesson.at, old.at))
    return lesson_id


def add(db: Database, learned: Record) -> int:
    """Store a lesson or a thread, with the user's verdict on an earlier one that was erased."""
    verdicts = evidence.take_verdicts(db, learned.topic or "", learned.project_id)
    if "verified" in verdicts and learned.made_by == "rules":
        learned = replace(learned, standing="verified", origin="user")
    elif "rejected" in verdicts:
        learned = replace(learned, standing="rejected")
    elif "closed" in verdicts:
        learned = replace(learned, standing="closed")
    # The same in every run over the same history, unless that one was forgotten.
    sources = sorted(records.uids_of(db, learned.sources).values())
    uid = stable_uid(learned.topic, learned.project_id is None, sources)
    uid = "" if records.is_known(db, uid) else uid
    pinned = learned.pinned or "pinned" in verdicts
    return records.insert(db, records.prepare(replace(learned, uid=uid, pinned=pinned)))


def retire(db: Database, lesson: Record, at: float = 0) -> None:
    if lesson.standing in (*IN_FORCE, "tentative") and not lesson.superseded_by:
        lessons.set_standing(db, lesson.id, "retired", at=max(at, lesson.at), pinned=False)
