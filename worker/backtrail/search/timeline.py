"""What happened around a record."""

from dataclasses import replace
from itertools import pairwise

from backtrail.base.errors import NotFound
from backtrail.model import Heading, Record
from backtrail.search.engine import HISTORY, Answer
from backtrail.store import digests, record_lists, records
from backtrail.store.connection import Database
from backtrail.store.filters import Filters

MOST_MONTHS = 120


def children(db: Database, digest: Record) -> list[Heading]:
    parts = [one for one in record_lists.by_ids(db, digest.sources) if one.kind != "thread"]
    return sorted(parts, key=_moment)


def around(db: Database, anchor_id: int, before: int, after: int) -> Answer:
    """List so many records before and after the anchor, or the parts of a digest.

    However long the anchor's turn is, the list reaches its request, its conclusion and the user's
    next message, in each direction that has any depth.
    """
    if not (found := records.get(db, [anchor_id])):
        raise NotFound(f"There is no record m{anchor_id}.")
    anchor, (heading,) = found[0], record_lists.by_ids(db, [anchor_id])
    if anchor.kind == "digest":
        return replace(Answer.listing([heading, *children(db, anchor)]), anchor=anchor.id)
    near = [
        *record_lists.beside(db, anchor, anchor.project_id, before, later=False),
        heading,
        *record_lists.beside(db, anchor, anchor.project_id, after, later=True),
    ]
    far = [
        one
        for one in _ends_of_turn(db, anchor)
        if (before and _moment(one) < _moment(near[0]))
        or (after and _moment(one) > _moment(near[-1]))
    ]
    results = sorted([*near, *far], key=_moment)
    gaps = {
        later.id: record_lists.count_between(db, earlier, later)
        for earlier, later in pairwise(results)
        if earlier in far or later in far
    }
    return replace(Answer.listing(results), anchor=anchor.id, gaps=gaps)


def _ends_of_turn(db: Database, anchor: Record) -> list[Heading]:
    if not anchor.turn_id:
        return []
    request = records.last_of_turn(db, anchor.turn_id, "prompt")
    conclusion = records.last_of_turn(db, anchor.turn_id, "reply")
    following = record_lists.next_prompt_of_user(db, conclusion or anchor)
    return record_lists.by_ids(db, [one.id for one in (request, conclusion, following) if one])


def _moment(heading: Heading) -> tuple[float, int]:
    return heading.at, heading.id


def history(db: Database, project_id: int | None) -> Answer:
    """List the top of the tree of periods: the months, and what is too new to be in one."""
    months = digests.newest_months(db, project_id, MOST_MONTHS)
    since = max((month.at for month in months), default=None)
    recent = record_lists.by_time(db, Filters(project_id, labels=(HISTORY,), since=since), limit=20)
    newest = [*(heading for heading in recent if heading.at != since), *months]
    return Answer.listing((newest or record_lists.by_time(db, Filters(project_id), limit=20))[::-1])
