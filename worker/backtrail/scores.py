"""Whether a lesson helps: how often it was told, was followed, and had to be said again."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any

from backtrail import triggers
from backtrail.base.text import count
from backtrail.model import IN_FORCE, Record, Trigger
from backtrail.store import injections, lessons, projects, record_lists, records
from backtrail.store.connection import Database
from backtrail.store.injections import Injection


@dataclass(frozen=True)
class Score:
    """Each number counts sessions."""

    told: int = 0
    checked: int = 0  # In these, a trigger could see what the agent then did.
    followed: int = 0
    said_again: int = 0  # The user said it again in these, after it was first told.
    last_said: str | None = None

    def __str__(self) -> str:
        if not self.told:
            return "not told yet"
        parts = [f"told {count(self.told, 'time')}"]
        parts += [f"followed {self.followed} of {self.checked} checked"] if self.checked else []
        if self.said_again:
            parts.append(f"said again in {count(self.said_again, 'session')}")
        else:
            parts.append("not said again" + (f" since {self.last_said}" if self.last_said else ""))
        return ", ".join(parts)

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "text": str(self)}


def scores(db: Database, found: list[Record]) -> dict[int, Score]:
    """A lesson's score includes those of the versions that it replaced."""
    if not found:  # The whole ledger would be read for nothing.
        return {}
    versions = {lesson.id: records.with_earlier_versions(db, [lesson.id]) for lesson in found}
    every = [record_id for ids in versions.values() for record_id in ids]
    tellings, outcomes = injections.of_records(db, every), injections.outcomes(db, every)
    result = {}
    for lesson_id, ids in versions.items():
        told = [one for record_id in ids for one in tellings[record_id]]
        seen = [one for record_id in ids for one in outcomes[record_id]]
        said = [(one.session, one.at) for one in record_lists.prompts_cited_by(db, ids)]
        said += [(str(one.session_id), one.at) for one in seen if one.how == "repeated"]
        first_told = min((one.at for one in told), default=float("inf"))
        last_said = max((at for _, at in said), default=None)
        result[lesson_id] = Score(
            told=len({one.session_id for one in told}),
            checked=len({one.session_id for one in seen if one.how != "repeated"}),
            followed=len({one.session_id for one in seen if one.how == "followed"}),
            said_again=len({session for session, at in said if at > first_told}),
            last_said=f"{datetime.fromtimestamp(last_said):%Y-%m-%d}" if last_said else None,
        )
    return result


def add_to(db: Database, found: list[Record]) -> list[Record]:
    """Fill in the score of the lessons and notes among these."""
    scored = scores(db, [record for record in found if record.kind in ("lesson", "note")])
    for record in (one for one in found if one.id in scored):
        record.score = scored[record.id].to_json()
    return found


def total(db: Database) -> Score:
    owners = (None, *projects.ids(db))
    found = [
        one for i in owners for one in lessons.of_project(db, i, (*IN_FORCE, "tentative"), 300)
    ]
    every = scores(db, found).values()
    names = ("told", "checked", "followed", "said_again")
    return Score(**{name: sum(getattr(score, name) for score in every) for name in names})  # type: ignore[arg-type]


def verdicts(db: Database, session_id: int) -> Iterator[tuple[int, bool]]:
    """Yield each lesson that the session was reminded of, and whether it has followed it so far."""
    told = (
        one for one in injections.of_session(db, session_id) if one.reason in ("reminder", "hold")
    )
    told_by = {record_id: one for one in told for record_id in one.record_ids}
    checkable = [
        one for one in records.get(db, told_by) if one.when and one.when.on in triggers.ENFORCEABLE
    ]
    session = lessons.prompts_and_calls(db, session_id) if checkable else []
    for lesson in checkable:
        assert lesson.when
        if (verdict := _was_followed(lesson.when, session, told_by[lesson.id])) is not None:
            yield lesson.id, verdict


def _was_followed(trigger: Trigger, session: list[Record], told: Injection) -> bool | None:
    """Return whether the agent kept to the lesson once it was told, or None if nothing shows it."""
    if trigger.on in ("done", "commit") and not (trigger.unless_changed or trigger.unless_ran):
        return None
    before = [record for record in session if record.at <= told.at]
    later = [record for record in session[len(before) :] if record.call]
    if trigger.on == "done":
        turns = [list(turn) for _, turn in groupby(session, lambda record: record.turn_id)]
        since = [turn for turn in turns if turn[-1].at >= before[-1].at] if before else []
        return not any(triggers.objection_to_state(trigger, t) for t in since) if since else None
    if trigger.on == "commit":
        for position, record in enumerate(later):
            if record.call and not record.failed and triggers.is_a_commit(record.call):
                earlier = [*before, *later[:position]]
                return not triggers.objection_to_call(trigger, record.call, earlier)
        return None
    # A reminder follows a call that has run, so only another such call shows whether it helped.
    of_its_sort = trigger.model_copy(update={"unless": "", "adds": "."})
    if told.reason != "hold":
        later = [record for record in later if triggers.reminds(of_its_sort, record)]
    return not any(triggers.reminds(trigger, record) for record in later) if later else None
