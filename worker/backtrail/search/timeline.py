"""What happened around a record."""

from dataclasses import replace

from sqlite_utils import Database

from backtrail.edge.errors import NotFound
from backtrail.search.engine import HISTORY, Answer
from backtrail.store import finding, records
from backtrail.store.finding import Filters


def around(db: Database, anchor_id: int, before: int, after: int) -> Answer:
    if not (found := records.get(db, [anchor_id])):
        raise NotFound(f"There is no record m{anchor_id}.")
    anchor = found[0]
    results = [
        *finding.beside(db, anchor, anchor.project_id, before, later=False),
        *finding.by_ids(db, [anchor.id]),
        *finding.beside(db, anchor, anchor.project_id, after, later=True),
    ]
    return replace(Answer.listing(results), anchor=anchor.id)


def history(db: Database, project_id: int | None) -> Answer:
    newest = finding.by_time(db, Filters(project_id, labels=(HISTORY,)), limit=30)
    return Answer.listing((newest or finding.by_time(db, Filters(project_id), limit=30))[::-1])
