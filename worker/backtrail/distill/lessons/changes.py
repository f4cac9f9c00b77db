"""A model's changes to the lessons. Each is checked against the words that it cites."""

import re
from dataclasses import dataclass, replace
from typing import Any

from backtrail import trust
from backtrail.base.json_values import mapping
from backtrail.base.text import headline
from backtrail.distill.lessons.contradictions import forbids, gist_of
from backtrail.distill.lessons.orders import EVERYWHERE
from backtrail.distill.lessons.reading import words_of
from backtrail.distill.lessons.saving import MOST_SESSIONS, retire, save
from backtrail.events.event import FileUse
from backtrail.llm.reading import as_list, as_text, as_texts, missing_fields
from backtrail.llm.request import STRING, STRINGS, Schema, object_of
from backtrail.model import IN_FORCE, Record
from backtrail.repo.profile import EVERYWHERE_MARK
from backtrail.store import evidence, lessons, record_links, records
from backtrail.store.connection import Database

MOST_CHANGES = 40
LONGEST_LESSON = 280
# The share of a lesson's words that its evidence must have: if said once, and if repeatedly.
ONCE, REPEATEDLY = 0.4, 0.15
ALIKE = 0.6

_TYPES = ("preference", "procedure", "pitfall", "decision", "fact")


@dataclass(frozen=True)
class Change:
    action: str
    lesson: str
    type: str
    text: str
    stated: bool
    files: list[str]
    sources: list[str]


def apply(db: Database, change: Change, entries: list[Record], shown: list[Record]) -> None:
    cited = [entry for entry in entries if entry.citation in change.sources]
    old = _named(db, shown, [change.lesson])
    if old and change.action == "merge" and (kept := _named(db, shown, change.sources)):
        _merge(db, old, kept)
        return
    if (old.type if old and change.action != "conflict" else change.type) == "preference":
        cited = [entry for entry in cited if entry.kind == "prompt"]
    if not cited or (old and (old.kind == "note" or old.standing == "rejected")):
        return
    if old and change.action == "confirm":
        _confirm(db, old, cited)
    elif old and change.action == "retire":
        if _may_overrule(old, cited):
            retire(db, old, cited[-1].at)
            record_links.drop_conflicts(db, old.id)
    elif change.text and change.type in _TYPES:
        _add(db, change, cited, old if change.action in ("revise", "conflict") else None)


def _named(db: Database, shown: list[Record], citations: list[str]) -> Record | None:
    """As it is now, since an earlier change of the same answer may have revised it."""
    ids = [records.current_id(db, one.id) for one in shown if one.citation in citations]
    return next(iter(records.get(db, ids)), None)


def _merge(db: Database, twin: Record, kept: Record) -> None:
    """What is in force gives way only to what is in force, or to what the user has rejected."""
    if (
        twin.id == kept.id
        or twin.kind == "note"
        or twin.standing == "rejected"
        or trust.is_a_persons(twin)
    ):
        return
    if kept.kind == "lesson" and kept.standing != "rejected":
        sources = records.get(db, twin.sources)
        _confirm(db, kept, [one for one in sources if one.typed or kept.type != "preference"])
    (kept,) = records.get(db, [kept.id])
    if kept.standing != "tentative" or twin.standing == "tentative":
        records.set_superseded(db, twin.id, kept.id, max(twin.at, kept.at))


def _confirm(db: Database, old: Record, cited: list[Record]) -> None:
    if old.made_by == "rules":
        return evidence.add(db, old.topic or "", [entry.id for entry in cited])
    new = _founded(old, [*records.get(db, old.sources), *cited], old.standing in IN_FORCE)
    save(db, new, old)
    return _share(db, replace(new, id=old.id), cited)


def _add(db: Database, change: Change, cited: list[Record], old: Record | None) -> None:
    project_id, text = cited[0].project_id, headline(change.text, LONGEST_LESSON)
    topic = evidence.topic_of("said", gist_of(text))
    others = lessons.of_project(db, project_id, (*IN_FORCE, "tentative", "rejected"), 1000)
    if evidence.banned_at(db, topic, project_id) or any(
        one.standing == "rejected" and _are_alike(one.text, text) for one in others
    ):
        return None
    if not old and (twin := next((one for one in others if one.text == text), None)):
        return _confirm(db, twin, cited) if twin.kind == "lesson" else None
    said = "\n".join(map(words_of, cited))
    draft = Record(
        kind="lesson",
        type=change.type,
        title=text,
        text=text,
        at=cited[-1].at,
        utc_offset=cited[-1].utc_offset,
        project_id=project_id,
        files=[FileUse(path) for path in change.files if path in said or _is_used(path, cited)],
        made_by="model",
        topic=topic,
    )
    revises = old if old and change.action == "revise" and _may_overrule(old, cited) else None
    keeps_its_sense = revises and forbids(revises.text) == forbids(text)
    # A decision or a fact gives no order, and is told only where it bears on the work.
    is_settled = change.stated or change.type in ("decision", "fact")
    is_settled = is_settled or bool(revises and revises.standing in IN_FORCE)
    earlier = records.get(db, revises.sources) if revises and keeps_its_sense else []
    new = _founded(
        draft,
        [*earlier, *cited],
        is_settled,
        revises,
    )
    if revises and revises.standing in IN_FORCE and new.standing not in IN_FORCE:
        revises = None  # what is founded does not give way to what is not
    new.id = save(db, new, revises)
    if old and not revises and new.standing in IN_FORCE and old.standing in IN_FORCE:
        uids = records.uids_of(db, [old.id, new.id])
        record_links.add(db, new.id, [uids[old.id]])
        record_links.add(db, old.id, [uids[new.id]])
    _share(db, new, cited)
    return None


def _founded(
    lesson: Record, sources: list[Record], is_stated: bool, old: Record | None = None
) -> Record:
    """With the standing that its evidence earns."""
    sources = sorted({source.id: source for source in sources}.values(), key=lambda s: s.at)
    sources = sources[-MOST_SESSIONS:]
    sessions = len({source.session_id for source in sources})
    sure = (one.surely_typed if one.kind == "prompt" else words_of(one) for one in sources)
    said = "\n".join([*sure, old.text if old else ""])
    is_told = (sessions > 1 or is_stated) and trust.is_grounded(
        lesson.text, said, REPEATEDLY if sessions > 1 else ONCE
    )
    return replace(
        lesson,
        sources=[source.id for source in sources],
        sessions=sessions,
        at=sources[-1].at,
        standing="inferred" if is_told else "tentative",
    )


def _may_overrule(old: Record, cited: list[Record]) -> bool:
    """Only by what is newer; and what the user has vouched for, only by their own words on it."""
    newer = [entry for entry in cited if entry.at > old.at or entry.id in old.sources]
    if not trust.is_a_persons(old):
        return bool(newer)
    on_it = (
        e
        for e in newer
        if e.typed and e.id not in old.sources and trust.is_grounded(old.text, e.surely_typed, 0.3)
    )
    return not old.pinned and any(on_it)


def _share(db: Database, lesson: Record, cited: list[Record]) -> None:
    """A preference joins the profile if it is to hold everywhere, or another project has it."""
    if lesson.type != "preference" or lesson.standing not in IN_FORCE or lesson.files:
        return
    elsewhere = lessons.preferences_elsewhere(db, lesson.project_id or 0)
    alike = [one for one in elsewhere if _are_alike(one.text, lesson.text)]
    alike = [] if trust.is_particular(lesson.text) else alike
    if not alike and not any(EVERYWHERE.search(entry.surely_typed) for entry in cited):
        return
    profile = lessons.of_project(db, None, (*IN_FORCE, "rejected"), 1000)
    is_there = any(_are_alike(one.text, lesson.text) for one in profile)
    if not is_there and not evidence.banned_at(db, lesson.topic or "", None):
        sources = [*lesson.sources, *(source for one in alike for source in one.sources)]
        marks = [] if alike else [EVERYWHERE_MARK]
        save(db, replace(lesson, project_id=None, sources=sources, concepts=marks), None)


def _are_alike(first: str, second: str) -> bool:
    mine, theirs = set(gist_of(first)), set(gist_of(second))
    return len(mine & theirs) >= ALIKE * len(mine | theirs) and forbids(first) == forbids(second)


def _is_used(path: str, cited: list[Record]) -> bool:
    return any(path in entry.paths for entry in cited)


def _read(answer: Any) -> list[Change]:
    if not isinstance(answer, list) and "changes" not in mapping(answer):
        raise missing_fields(answer)
    given = answer if isinstance(answer, list) else as_list(answer["changes"])
    return [
        Change(
            action=as_text(fields.get("action")).lower(),
            lesson=as_text(fields.get("lesson")).lower(),
            type=as_text(fields.get("type")).lower(),
            text=as_text(fields.get("text")),
            stated=fields.get("stated") is True,
            files=as_texts(fields.get("files")),
            sources=re.findall(r"m\d+", str(fields.get("sources"))),
        )
        for fields in map(mapping, given[:MOST_CHANGES])
    ]


_CHANGE = dict.fromkeys(("action", "lesson", "type", "text"), STRING)
_CHANGE |= {"stated": {"type": "boolean"}, "files": STRINGS, "sources": STRINGS}
SCHEMA = Schema({"changes": {"type": "array", "items": object_of(_CHANGE)}}, _read)
