"""Has the model read the user's exchanges with the agent, as soon as a session is over."""

from collections import Counter
from itertools import groupby
from pathlib import Path

from backtrail.base.text import headline
from backtrail.base.uids import stable_uid
from backtrail.base.words import CODE_NAME, stems_in
from backtrail.distill.job import OccasionalJob
from backtrail.distill.lessons import changes
from backtrail.distill.lessons.exchanges import Passage, passages
from backtrail.distill.lessons.grounding import files_of_decision
from backtrail.distill.turns.batches import IDLE_SECONDS
from backtrail.llm.failures import NotAsked
from backtrail.llm.request import Request, element
from backtrail.model import IN_FORCE, Record
from backtrail.repo.pausing import switched_off
from backtrail.store import lessons, record_lists, records, sessions, studies
from backtrail.store.batches import CATCH_UP_SECONDS
from backtrail.store.connection import Database
from backtrail.store.studies import Reading, Turn

PROMPT_VERSION = 3  # Raise it with any change that would change the answers.
ENOUGH_TURNS = 30  # A session that is still under way is read after so many.
MOST_IN_FORCE, MOST_TENTATIVE, MOST_REJECTED = 50, 50, 15
DECISIONS_FOR_A_SESSION, MOST_DECISIONS = 3, 15
# A price allows this much for the lessons that go with a request.
MOST_LESSON_TOKENS = 4_000

_INSTRUCTIONS = Path(__file__).with_name("instructions.md").read_text(encoding="utf-8")


class LessonJob(OccasionalJob):
    subject = "the lessons"
    _hurried_at = 0.0

    def hurry(self) -> None:
        """Make all that has happened so far due."""
        self._hurried_at = self._store.clock.now()

    def step(self) -> bool:
        if not self._may_ask:
            return False
        with self._store.reading() as db:
            if not (passage := next(passages(db, self._due_turns(db)), None)):
                return False
            shown = _lessons_shown(db, passage)
        is_old = passage.turns[-1].seen_at < self._store.clock.now() - CATCH_UP_SECONDS
        answer: changes.Changes | None = changes.Changes()
        try:
            if any(message.typed for message in passage.messages):
                answer = self._ask(_request(passage, shown, is_old), changes.Changes)
        except NotAsked:
            return False
        seen = {record.id for record in (*passage.messages, *shown)}
        for change in answer.changes if answer else ():
            with self._store.reading() as db:  # The checks are too slow for a hook to wait on.
                checked = changes.check(db, change, passage.messages, shown)
                if checked and checked.draft.type in ("decision", "fact"):
                    checked.draft.files = files_of_decision(db, checked.draft, change.files)
            with self._store.writing() as db:
                if len(records.uids_of(db, seen)) < len(seen):  # Something was forgotten meanwhile.
                    return True
                if checked:
                    changes.apply(db, checked)
        with self._store.writing() as db:
            state = Reading.DONE if answer else Reading.UNWANTED  # `learn` takes up a failure.
            studies.set_reading(db, [turn.id for turn in passage.turns], state)
        return True

    def _due_turns(self, db: Database) -> list[Turn]:
        """Return the unread turns of the first project in which it is time to read."""
        unread = sorted(studies.to_read(db), key=lambda turn: turn.project_id)
        off = switched_off(db, self._pauses, self._settings.load().switches) if unread else set()
        for project_id, group in groupby(unread, lambda turn: turn.project_id):
            own = list(group)
            is_urgent = len(own) >= ENOUGH_TURNS or any(t.reading == Reading.URGENT for t in own)
            is_urgent = is_urgent or own[0].seen_at <= self._hurried_at
            if project_id not in off and (is_urgent or any(_is_over(db, turn) for turn in own)):
                return own
        return []


def price(db: Database, unread: list[Turn]) -> tuple[int, int, int]:
    """Return the number of messages and of requests, and the most input tokens that they take."""
    found = [passage for passage in passages(db, unread) if passage.messages]
    tokens = sum(_request(passage, [], False).tokens + MOST_LESSON_TOKENS for passage in found)
    return sum(len(passage.messages) for passage in found), len(found), tokens


def _is_over(db: Database, turn: Turn) -> bool:
    """Return whether its session has ended or rests, or another has begun since."""
    return sessions.is_over(db, turn.session_id, turn.seen_at, db.clock.now() - IDLE_SECONDS)


def _lessons_shown(db: Database, passage: Passage) -> list[Record]:
    """Return the lessons that the model may change. Counted and shared ones are left out."""
    project_id = passage.turns[0].project_id
    known = lessons.of_project(db, project_id, (*IN_FORCE, "tentative", "rejected"), 5000)
    notes = records.get(
        db, [h.id for h in record_lists.newest_of_kind(db, project_id, "note", 100)]
    )
    known += lessons.unapproved(db, project_id)
    known += [note for note in notes if not note.standing and note.type == "preference"]
    known = [one for one in known if not one.author and not (one.lesson and one.lesson.file)]
    known = [one for one in known if one.made_by != "rules" or one.type == "preference"]
    # An order that was only quoted is read afresh, and the reading replaces it.
    in_passage = {message.id for message in passage.messages}
    known = [
        one for one in known if not (changes.is_a_quoted_order(one) and in_passage & {*one.sources})
    ]
    decisions = [one for one in known if one.type == "decision" and one.standing != "rejected"]
    known = [one for one in known if one not in decisions]
    in_force = [one for one in known if one.standing in (*IN_FORCE, None)]
    return [
        *sorted(in_force, key=lambda lesson: -(lesson.sessions or 1))[:MOST_IN_FORCE],
        *[one for one in known if one.standing == "tentative"][:MOST_TENTATIVE],
        *[one for one in known if one.standing == "rejected"][:MOST_REJECTED],
        *_related(decisions, passage),
    ]


def _related(decisions: list[Record], passage: Passage) -> list[Record]:
    """Return those that a session of the passage may have amended, by names and rare words."""
    words = {one.id: stems_in(one.content) for one in decisions}
    holders = Counter(word for own in words.values() for word in own)
    found: dict[int, Record] = {}
    for session in reversed(passage.log.split("\nSession of ")):
        said = stems_in(session)
        shared = {i: sum(1 / holders[word] for word in own & said) for i, own in words.items()}
        best = sorted(decisions, key=lambda one: -shared[one.id] / len(words[one.id] | {""}) ** 0.5)
        names = set(CODE_NAME.findall(session))
        named = [one for one in best if not names.isdisjoint(CODE_NAME.findall(one.text))]
        chosen = (*named[:DECISIONS_FOR_A_SESSION], *best[:DECISIONS_FOR_A_SESSION])
        found |= {one.id: one for one in chosen if shared[one.id] >= 1 or one in named}
    return list(found.values())[:MOST_DECISIONS]


def _request(passage: Passage, shown: list[Record], catching_up: bool) -> Request:
    known = element("lessons", "\n".join(map(_line, shown)))
    return Request(
        "lessons",
        PROMPT_VERSION,
        tuple(message.uid for message in passage.messages),
        _INSTRUCTIONS,
        f"{known}\n{element('log', passage.log.strip())}\nWrite the JSON object now.",
        catching_up,
        {message.citation: message.uid for message in passage.messages}
        | {lesson.citation: stable_uid(lesson.text) for lesson in shown},
        passage.turns[0].session_id,
        is_asked_for=any(turn.reading == Reading.URGENT for turn in passage.turns),
    )


def _line(lesson: Record) -> str:
    marks = [
        lesson.type,
        lesson.standing not in IN_FORCE and lesson.standing,
        lesson.standing != "rejected" and changes.is_protected(lesson) and "fixed",
        lesson.when and f"on {lesson.when.on}",
    ]
    said = (
        headline(lesson.content, 1500)
        if lesson.type == "decision"
        else headline(lesson.text, 300 if lesson.type == "procedure" else 160)
    )
    return f"{lesson.citation} ({', '.join(map(str, filter(None, marks)))}) {said}"
