"""What a thread's turns left to do, less what later ones did."""

import re

from backtrail.activity.runs import run_of
from backtrail.base.prose import sentences
from backtrail.model import Record, Summary
from backtrail.search.agreement import stems
from backtrail.store import records
from backtrail.store.connection import Database

TURNS_BACK, MOST_ITEMS = 12, 3

_ABOUT_A_RUN = re.compile(r"`([^`…]+)…?` (?:still fails|was not run again)")
# The user does these outside the session, where nothing shows that they were done.
_CHORE = re.compile(r"(?i)\b(?:commit|push|stage)\w*\b")


def open_items(db: Database, summaries: list[Record]) -> list[str]:
    recent, items = summaries[-TURNS_BACK:], []
    for position, summary in enumerate(recent, 1):
        for item in sentences(Summary.from_text(summary.text).next_steps):
            if (
                item
                and not _CHORE.search(item)
                and not _is_over(db, item, summary, recent[position:])
            ):
                items.append(item.removeprefix("Open tasks: "))
    return list(dict.fromkeys(items))[-MOST_ITEMS:]


def _is_over(db: Database, item: str, summary: Record, later: list[Record]) -> bool:
    """In doubt it is, since a step that was done misleads more than a missing one."""
    if item.endswith("?"):  # an offer, which the next message answered
        return bool(later) or bool(re.search(r"(?i)\b(?:this|these|that|it|them|any\w*)\b", item))
    if about := _ABOUT_A_RUN.match(item):
        calls = (r for s in later for r in records.verbatim_of_turn(db, s.turn_id or 0))
        runs = filter(None, map(run_of, calls))
        if any((run.is_check and run.passed) or about[1] in run.call.command for run in runs):
            return True
    wanted = set(stems(item.casefold()))
    for other in later:
        done = Summary.from_text(other.text)
        is_done = len(
            wanted & set(stems(f"{done.request} {done.completed}".casefold()))
        ) * 2 >= len(wanted)
        goes_on = other.paths and (not summary.paths or set(other.paths) & set(summary.paths))
        if is_done or goes_on:
            return True
    return False
