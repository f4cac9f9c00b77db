"""What the feed is made of: a card for each turn, and for each record that belongs to none."""

import re
from dataclasses import dataclass, field
from datetime import date

from backtrail.base.errors import BadInput
from backtrail.model import Record
from backtrail.repo.freshness import FreshnessChecker
from backtrail.store import record_lists, records
from backtrail.store.connection import Database
from backtrail.store.filters import Filters
from backtrail.store.record_lists import Calls

PAGE_SIZE = 20
CALLS_SHOWN = 12


@dataclass
class Card:
    first: Record  # a card keeps its place, however long its turn goes on
    today: date
    is_turn: bool = False
    prompt: Record | None = None
    reply: Record | None = None
    findings: list[Record] = field(default_factory=list)
    calls: Calls | None = None

    @property
    def cursor(self) -> str:
        return cursor_at(self.first.at, self.first.id)


@dataclass(frozen=True)
class Cards:
    cards: list[Card]
    next_cursor: str | None


def is_by_turn(filters: Filters) -> bool:
    """Asked for one type or file, the reader wants those records alone."""
    return not filters.labels and not filters.file


def load_page(db: Database, filters: Filters, cursor: str, oldest_first: bool = False) -> Cards:
    if not (match := re.fullmatch(r"(-?\d{1,12}\.\d{1,20})_(\d{1,18})|", cursor)):
        raise BadInput(f"{cursor[:40]!r} is not a place in this list.")
    beyond = (float(match[1]), int(match[2])) if cursor else None
    by_turn = is_by_turn(filters)
    firsts = record_lists.page(db, filters, beyond, PAGE_SIZE + 1, by_turn, oldest_first)
    paths = (filters.file, *filters.former_files) if filters.file else ()
    checker = FreshnessChecker(db, paths=paths)
    cards = [load_card(checker, first, by_turn) for first in firsts[:PAGE_SIZE]]
    return Cards(cards, cards[-1].cursor if len(firsts) > PAGE_SIZE else None)


def cursor_at(at: float, record_id: int = 0) -> str:
    return f"{float(at)!r}_{record_id}"


def load_card(
    checker: FreshnessChecker, first: Record, by_turn: bool, calls: int = CALLS_SHOWN
) -> Card:
    db = checker.db
    if not by_turn or not first.turn_id:
        return Card(checker.check(first), db.clock.today())
    return Card(
        first,
        db.clock.today(),
        is_turn=True,
        prompt=records.last_of_turn(db, first.turn_id, "prompt"),
        reply=records.last_of_turn(db, first.turn_id, "reply"),
        findings=checker.check_all(record_lists.findings(db, first.turn_id)),
        calls=record_lists.calls(db, first.turn_id, calls),
    )
