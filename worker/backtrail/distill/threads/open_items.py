"""What a thread's turns left to do, less what later ones did."""

import re

from backtrail import trust
from backtrail.activity.runs import Run, run_of
from backtrail.base.prose import sentences
from backtrail.model import Record, Summary
from backtrail.search.agreement import stems
from backtrail.store import records, turns
from backtrail.store.connection import Database

TURNS_BACK, MOST_ITEMS = 12, 3

_TASKS = "Open tasks: "
_ABOUT_A_RUN = re.compile(r"`([^`…]+)…?` (?:still fails|was not run again)")
# The user does these outside the session, where nothing shows that they were done.
_CHORE = re.compile(
    r"(?i)\b(?:commit|push|stage)\w*(?:\W*$| (?:the|these|this|it|them|and|or|to|when)\b)"
)


def open_items(db: Database, summaries: list[Record]) -> list[str]:
    recent, items = summaries[-TURNS_BACK:], []
    for position, summary in enumerate(recent, 1):
        for item in sentences(Summary.from_text(summary.text).next_steps):
            if (
                item
                and not _CHORE.search(item)
                and not _is_planted(db, item, summary)
                and not _is_over(db, item, summary, recent[position:])
            ):
                items.append(item.removeprefix(_TASKS))
    return list(dict.fromkeys(items))[-MOST_ITEMS:]


def _is_planted(db: Database, item: str, summary: Record) -> bool:
    """The agent may only have repeated what a page told it to do."""
    is_of_a_reply = not _ABOUT_A_RUN.match(item)
    return (
        is_of_a_reply
        and trust.may_do_harm(item)
        and turns.has_outside_text(db, summary.turn_id or 0)
    )


def _is_over(db: Database, item: str, summary: Record, later: list[Record]) -> bool:
    """In doubt it is, since a step that was done misleads more than a missing one."""
    if item.endswith("?"):  # an offer, which the next message answered
        return bool(later) or bool(re.search(r"(?i)\b(?:this|these|that|it|them|any\w*)\b", item))
    if about := _ABOUT_A_RUN.match(item):
        calls = (r for s in later for r in records.verbatim_of_turn(db, s.turn_id or 0))
        runs = filter(None, map(run_of, calls))
        return any(other.paths for other in later) or any(
            _checks_again(run, about[1]) for run in runs
        )
    if item.startswith(_TASKS) and any(other.paths for other in later):
        return True  # an agent often does its tasks and never ticks them off
    wanted = set(stems(item.casefold()))
    for done in (Summary.from_text(other.text) for other in later):
        said = set(stems(f"{done.request} {done.completed}".casefold()))
        if done.completed and len(wanted & said) * 2 >= len(wanted):
            return True
    goes_on = [
        o for o in later if o.paths and (not summary.paths or set(o.paths) & set(summary.paths))
    ]
    return len(goes_on) > 1 or any(
        other.made_by == "model" and _has_steps(other) for other in goes_on
    )


def _has_steps(summary: Record) -> bool:
    return bool(Summary.from_text(summary.text).next_steps)


def _checks_again(run: Run, command: str) -> bool:
    is_alike = any(word in command and word in run.program for word in ("test", "lint", "build"))
    return command in run.call.command or (is_alike and run.passed)
