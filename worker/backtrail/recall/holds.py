"""Holds the agent to the lessons that the user enforces: each at most once in a turn."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

from backtrail import triggers
from backtrail.base.git import GitFailed, run
from backtrail.base.place import Place
from backtrail.events.call import Call
from backtrail.events.event import FileUse
from backtrail.model import Record, Trigger
from backtrail.recall.page import Page, short_page
from backtrail.recall.recipient import Recipient
from backtrail.recall.reminders import TriggeredLessons
from backtrail.recall.rendering import one_line, quotation
from backtrail.store import injections, lessons, records, turns

MOST_TOKENS = 900
BEFORE_A_CALL = (
    "Backtrail held this call once, for a lesson that the user enforces. Put it right, or, if the "
    "lesson does not apply here, make the same call again and it will go through."
)
AT_THE_END = (
    "Backtrail held the end of this turn once, for a lesson that the user enforces. Put it right, "
    "or, if the lesson does not apply here, say so and finish."
)


def before_a_call(recipient: Recipient, call: Call, triggered: TriggeredLessons) -> Page:
    """Return why the call is denied. An empty page lets it through."""
    db, stored = recipient.db, recipient.stored
    earlier = cache(lambda: lessons.prompts_and_calls(db, stored.session_id))

    def objection(trigger: Trigger) -> str | None:
        if trigger.on != "commit":
            return triggers.objection_to_call(trigger, call, [])
        if not triggers.is_a_commit(call):
            return None
        by_git = _changes_by_git(stored.event.place, trigger, call)
        return triggers.objection_to_call(trigger, call, earlier(), by_git)

    return _page(recipient, triggered, BEFORE_A_CALL, objection)


def at_the_end(recipient: Recipient, triggered: TriggeredLessons) -> Page:
    """Return why the turn goes on. An empty page lets it end."""
    db, stored = recipient.db, recipient.stored
    turn = cache(lambda: records.verbatim_of_turn(db, turns.latest(db, stored.session_id) or 0))

    def objection(trigger: Trigger) -> str | None:
        if trigger.on != "done" or not triggers.objection_to_state(trigger, turn()):
            return None
        by_git = _changes_by_git(stored.event.place, trigger, None)
        return triggers.objection_to_state(trigger, [*by_git, *turn()])

    return _page(recipient, triggered, AT_THE_END, objection)


def _page(
    recipient: Recipient,
    triggered: TriggeredLessons,
    section: str,
    objection: Callable[[Trigger], str | None],
) -> Page:
    db, page = recipient.db, short_page(MOST_TOKENS, section)
    enforced = [one for one in triggered.of(db, recipient.stored.project.id) if one.is_enforced]
    seen = {one.id: objection(one.when) for one in enforced if one.when}
    broken = [one for one in enforced if seen.get(one.id)]
    held = _held_in_this_turn(recipient) if broken else set()
    for lesson in triggered.still_holding(recipient, [one for one in broken if one.id not in held]):
        said = (
            quotation(lesson, 300) if lesson.lesson and lesson.lesson.quote != lesson.text else ""
        )
        line = f"{lesson.citation} {one_line(lesson.text, 1200)}{said and f' ({said})'}"
        page.add(
            section, f"{line}\nWhat was seen: {one_line(seen[lesson.id] or '', 300)}.", [lesson.id]
        )
    return page


def _held_in_this_turn(recipient: Recipient) -> set[int]:
    """The clients' own guards against loops differ, so we count for ourselves."""
    db, session_id = recipient.db, recipient.stored.session_id
    prompt = records.last_of_turn(db, turns.latest(db, session_id) or 0, "prompt")
    holds = (one for one in injections.of_session(db, session_id) if one.reason == "hold")
    return {i for one in holds if not prompt or one.at >= prompt.at for i in one.record_ids}


def _changes_by_git(place: Place, trigger: Trigger, commit: Call | None) -> list[Record]:
    """Return, as one record, the changes that a script or the user may have made.

    Any change may satisfy the trigger, but only one that is about to be committed sets it off.
    """
    paths = []
    with suppress(GitFailed):
        listing = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        entries = (
            run(place.worktree, *listing).decode(errors="replace").split("\0")
            if place.in_git
            else []
        )
        for state, path in ((entry[:2], entry[3:]) for entry in entries if entry):
            is_staged = commit and (state[0] not in " ?" or triggers.stages_all(commit))
            if is_staged or triggers.matching([path], trigger.unless_changed):
                paths.append(path)
    files = [FileUse(path, changed=True) for path in paths]
    return [Record(kind="tool", title="", text="", at=0, files=files)]
