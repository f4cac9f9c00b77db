"""A model's changes to the lessons: their form, which of them are allowed, and what they do."""

from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import BaseModel, BeforeValidator

from backtrail import triggers, trust
from backtrail.base.text import headline
from backtrail.base.words import has_words, likeness, stems_in, words_in
from backtrail.distill.lessons import grounding
from backtrail.distill.lessons.saving import MOST_SESSIONS, retire, save
from backtrail.llm.answers import Citations, Flag, Text, Texts, Word, as_objects
from backtrail.model import IN_FORCE, Lesson, Record, Trigger
from backtrail.repo.profile import are_one_repository
from backtrail.store import evidence, injections, lessons, record_links, records
from backtrail.store.connection import Database

LONGEST_QUOTE = 300
LIKE_A_REJECTED_ONE = KEPT_WORDS = 0.7

_TYPES = ("preference", "procedure", "pitfall", "decision", "fact")


class Change(BaseModel):
    action: Word = "add"
    lesson: Citations = []
    sources: Citations = []
    quote: Text = ""
    type: Word = ""
    text: Text = ""
    reason: Text = ""
    stated: Flag = False
    everywhere: Text = ""
    files: Texts = []
    when: Annotated[Trigger | None, BeforeValidator(triggers.parse_leniently)] = None


class Changes(BaseModel):
    changes: Annotated[list[Change], BeforeValidator(as_objects)] = []


@dataclass
class Checked:
    """A change that is allowed. `draft` is the lesson as it is to be."""

    action: str
    draft: Record
    old: Record | None = None


def is_protected(lesson: Record) -> bool:
    """A model alone cannot remove or reword it. A decision is there to be amended."""
    fields = lesson.lesson or Lesson()
    is_an_order = fields.is_stated and lesson.type != "decision"
    is_the_users = trust.is_a_persons(lesson) or fields.enforced or lesson.kind == "note"
    return is_the_users or is_an_order


def is_a_quoted_order(lesson: Record) -> bool:
    return evidence.sort_of(lesson.topic or "") == "order" and not trust.is_a_persons(lesson)


def check(
    db: Database, change: Change, messages: list[Record], shown: list[Record]
) -> Checked | None:
    """Return what the change may do, which can be less than it asks for."""
    old = _as_it_is_now(db, shown, change.lesson)
    cited = [message for message in messages if message.citation in change.sources]
    if old and old.standing in ("rejected", "retired"):
        return None
    if change.action == "merge":
        return _check_merge(db, old, _as_it_is_now(db, shown, change.sources))
    if change.action == "confirm":
        return (
            Checked("confirm", _with_evidence(db, old, cited, change.when), old)
            if old and cited
            else None
        )
    quoted = grounding.find_quote(change.quote, cited) or grounding.find_quote(
        change.quote, messages
    )
    if not quoted:
        return None
    message, quote, is_a_question = quoted
    reverses_the_quote = trust.forbids(quote) and trust.are_opposites(quote, change.text)
    if reverses_the_quote or (change.lesson and not old and is_a_question):
        return None
    cited, action = [*cited, message], change.action if old else "add"
    if old and action != "add":
        is_newer = message.at >= ((old.lesson and old.lesson.quoted_at) or old.at)
        may_be_asked = old.standing == "tentative" or _only_adds_to(old, change.text)
        is_in_doubt = is_a_question and not may_be_asked
        # "Can you make it three?" amends a decision, and "What if it were three?" does not.
        may_amend = old.type == "decision" and action != "retire"
        if not is_newer or (is_in_doubt and not may_amend):
            return None
        reverses_a_habit = (old.sessions or 1) > 1 and trust.are_opposites(old.text, change.text)
        if is_protected(old) or is_in_doubt or reverses_a_habit:
            action = "conflict"
        elif action == "retire":
            return Checked("retire", replace(old, at=message.at), old)
    is_a_template = grounding.is_a_template(db, message)
    is_stated = change.stated and not is_a_question and not is_a_template
    fields = Lesson(
        reason=change.reason,
        quote=headline(quote, LONGEST_QUOTE),
        quoted_at=message.at,
        is_stated=is_stated or (action == "conflict" and not is_a_template),
        holds_everywhere=is_stated and bool(grounding.find_quote(change.everywhere, [message])),
    )
    text = fields.quote if change.action == "retire" else change.text
    type_ = change.type if change.type in _TYPES else old and old.type
    if not text or not type_ or (action == "add" and change.action == "retire"):
        return None
    draft = Record(
        kind="lesson",
        type=type_,
        title=headline(text),
        text=text,
        lesson=fields,
        at=message.at,
        utc_offset=message.utc_offset,
        project_id=message.project_id,
        made_by="model",
        standing="tentative",
        topic=evidence.topic_of("said", sorted(words_in(text))),
    )
    draft.files = old.files if old else []
    if old and action == "revise":
        draft.sources, draft.standing = old.sources, old.standing
        change.when = change.when or old.when
    return _unless_known(db, action, draft, old if action != "add" else None, cited, change.when)


def apply(db: Database, checked: Checked) -> None:
    action, draft, old = checked.action, checked.draft, checked.old
    if old and records.get(db, [old.id]) != [old]:  # The user has judged it meanwhile.
        return
    if old and action == "retire":
        retire(db, old, draft.at)
        record_links.drop_conflicts(db, old.id)
    elif old and action == "merge":
        records.rewrite(db, draft.id, draft)
        records.set_superseded(db, old.id, draft.id, max(old.at, draft.at))
    elif old and action == "confirm":
        _confirm(db, old, draft)
    else:
        # What is told does not give way to what is not.
        replaces = action == "revise" and old and (draft.approved or not old.approved)
        draft.id = save(db, draft, old if replaces else None)
        if old and not replaces:
            record_links.add(db, draft.id, [old.uid])
            record_links.add(db, old.id, records.uids_of(db, [draft.id]).values())
    if action not in ("retire", "merge") and draft.approved and draft.standing in IN_FORCE:
        _replace_quoted_orders(db, draft)
        _add_to_profile(db, draft)


def _as_it_is_now(db: Database, shown: list[Record], citations: list[str]) -> Record | None:
    """An earlier change of the same answer may have revised it."""
    ids = [one.id for one in shown if one.citation in citations]
    current = (records.current_id(db, record_id) for record_id in records.uids_of(db, ids))
    return next(iter(records.get(db, current)), None)


def _only_adds_to(old: Record, text: str) -> bool:
    """A question may widen a habit, if that begins as it did and keeps most of its words."""
    before = words_in(old.text)
    share = 1 if old.type == "decision" else KEPT_WORDS  # One changed value changes a decision.
    keeps_its_words = len(before & words_in(text)) >= share * len(before)
    return keeps_its_words and text[:6] == old.text[:6] and not is_protected(old)


def _check_merge(db: Database, twin: Record | None, kept: Record | None) -> Checked | None:
    if not twin or not kept or twin.id == kept.id or is_protected(twin):
        return None
    if kept.kind != "lesson" or not kept.approved or kept.standing in ("rejected", "retired"):
        return None
    if stems_in(twin.content).isdisjoint(stems_in(kept.content)):
        return None
    merged = _with_evidence(db, kept, records.get(db, twin.sources), twin.when)
    is_as_well_founded = merged.standing in IN_FORCE or twin.standing not in IN_FORCE
    return Checked("merge", merged, twin) if is_as_well_founded else None


def _unless_known(
    db: Database,
    action: str,
    draft: Record,
    old: Record | None,
    cited: list[Record],
    when: Trigger | None,
) -> Checked | None:
    """Drop a change that repeats a rejected lesson, and count a known one as more evidence."""
    if evidence.banned_at(db, draft.topic or "", draft.project_id):
        return None
    for other in lessons.of_project(db, draft.project_id, ("rejected",), 1000):
        is_its_opposite = trust.are_opposites(other.text, draft.text)
        if likeness(other.text, draft.text) >= LIKE_A_REJECTED_ONE and not is_its_opposite:
            return None
    for twin in lessons.of_topic(db, draft.topic or ""):
        is_current = not twin.superseded_by and twin.standing != "retired"
        if is_current and twin.project_id == draft.project_id and twin.content == draft.content:
            if draft.lesson and draft.lesson.is_stated and twin.standing == "tentative":
                return Checked(
                    "confirm",
                    _with_evidence(db, replace(twin, lesson=draft.lesson), cited, when),
                    twin,
                )
            return Checked("confirm", _with_evidence(db, twin, cited, when), twin)
    return Checked(action, _with_evidence(db, draft, cited, when), old)


def _with_evidence(
    db: Database, lesson: Record, cited: list[Record], offered: Trigger | None
) -> Record:
    """Return it with these sources too, and the standing and the trigger that they all earn it."""
    by_id = {source.id: source for source in (*records.get(db, lesson.sources), *cited)}
    sources = sorted(by_id.values(), key=lambda source: source.at)[-MOST_SESSIONS:]
    sessions = len({source.session_id for source in grounding.without_copies(sources)})
    fields = lesson.lesson or Lesson()
    if offered and not fields.when and lesson.type != "decision" and not trust.is_a_persons(lesson):
        # A rule that is given in advance has no mistake to come before.
        as_given = offered if fields.is_stated and sessions == 1 else None
        fields = fields.model_copy(
            update={"when": grounding.mended(db, offered, sources) or as_given}
        )
    new = replace(
        lesson, sources=[source.id for source in sources], sessions=sessions, lesson=fields
    )
    new.at = max(lesson.at, *(source.at for source in sources))
    # A decision or a fact gives no order, and is told only where it bears on the work.
    is_founded = sessions > 1 or fields.is_stated or lesson.type in ("decision", "fact")
    new.standing = "inferred" if is_founded and new.standing == "tentative" else new.standing
    if not lesson.id or not lesson.approved:
        new.approved = grounding.is_vouched_for(db, new, sources)
    elif new.when != lesson.when and not grounding.is_vouched_for(db, new, sources):
        new.lesson = lesson.lesson
    return new


def _confirm(db: Database, old: Record, new: Record) -> None:
    if old.kind == "note":  # It must not go when one of these messages is forgotten.
        for message in records.get(db, new.sources):
            injections.add_uses(db, message.session_id or 0, [old.id], "repeated", message.at)
        return
    if old.made_by == "rules":
        evidence.add(db, old.topic or "", new.sources)
    records.rewrite(db, old.id, new)


def _replace_quoted_orders(db: Database, lesson: Record) -> None:
    """An order gives way only to a reading of itself, which still quotes it."""
    quote = lesson.lesson.quote if lesson.lesson else ""
    for order in lessons.citing(db, lesson.sources):
        if is_a_quoted_order(order) and order.id != lesson.id and has_words(order.text, quote):
            records.set_superseded(db, order.id, lesson.id, max(order.at, lesson.at))


def _add_to_profile(db: Database, lesson: Record) -> None:
    """A preference joins it if the user said so, or if another repository has the same words."""
    if lesson.type != "preference" or not lesson.lesson or lesson.made_by != "model":
        return
    versions = [one for one in lessons.of_topic(db, lesson.topic or "") if not one.superseded_by]
    elsewhere = [
        one
        for one in versions
        if one.project_id and one.approved and one.standing in IN_FORCE
        if not are_one_repository(db, one.project_id, lesson.project_id or 0)
    ]
    is_settled = any(not one.project_id for one in versions)
    is_settled = is_settled or bool(evidence.banned_at(db, lesson.topic or "", None))
    if not is_settled and (elsewhere or lesson.lesson.holds_everywhere):
        sources = [source for one in (lesson, *elsewhere) for source in one.sources]
        fields = lesson.lesson.model_copy(update={"enforced": False})
        save(
            db, replace(lesson, project_id=None, sources=sources, lesson=fields, pinned=False), None
        )
