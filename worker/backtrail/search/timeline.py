"""What happened around a record."""

from dataclasses import replace

from backtrail.base.errors import NotFound
from backtrail.model import Heading, Record
from backtrail.search.engine import HISTORY, Answer
from backtrail.store import digests, record_lists, records
from backtrail.store.connection import Database
from backtrail.store.digests import Level
from backtrail.store.filters import Filters

MOST_MONTHS = 120


def children(db: Database, digest: Record) -> list[Heading]:
    parts = [one for one in record_lists.by_ids(db, digest.sources) if one.kind != "thread"]
    return sorted(parts, key=lambda heading: (heading.at, heading.id))


def around(db: Database, anchor_id: int, before: int, after: int) -> Answer:
    if not (found := records.get(db, [anchor_id])):
        raise NotFound(f"There is no record m{anchor_id}.")
    anchor = found[0]
    if anchor.kind == "digest":
        return replace(
            Answer.listing([*record_lists.by_ids(db, [anchor.id]), *children(db, anchor)]),
            anchor=anchor.id,
        )
    results = [
        *record_lists.beside(db, anchor, anchor.project_id, before, later=False),
        *record_lists.by_ids(db, [anchor.id]),
        *record_lists.beside(db, anchor, anchor.project_id, after, later=True),
    ]
    return replace(Answer.listing(results), anchor=anchor.id)


def history(db: Database, project_id: int | None) -> Answer:
    """The top of the tree: the months, and what is too new to be in one."""
    months = digests.newest(db, project_id, Level.MONTH, MOST_MONTHS)
    since = max((month.at for month in months), default=None)
    recent = record_lists.by_time(db, Filters(project_id, labels=(HISTORY,), since=since), limit=20)
    newest = [*(heading for heading in recent if heading.at != since), *months]
    return Answer.listing((newest or record_lists.by_time(db, Filters(project_id), limit=20))[::-1])
