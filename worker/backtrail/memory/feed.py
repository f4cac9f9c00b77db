"""Lists of cards: one card for each turn, and one for each record that belongs to no turn."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace

from backtrail.base.errors import BadInput
from backtrail.base.git import GitFailed
from backtrail.base.place import locate
from backtrail.model import Record
from backtrail.repo import git
from backtrail.repo.freshness import FreshnessChecker
from backtrail.repo.scope import Caller, Scopes
from backtrail.search.dates import period
from backtrail.search.requests import Arguments, SearchRequest
from backtrail.store import erasing, projects, record_lists, records
from backtrail.store.connection import Database
from backtrail.store.database import Store
from backtrail.store.filters import Filters
from backtrail.store.record_lists import Calls

PAGE_SIZE = 20
CALLS_SHOWN = 12
# Past these, as after an import, a page is better loaded again than patched.
MOST_CHANGES, MOST_CHANGED_CARDS = 2_000, 200

_CURSOR = re.compile(r"(-?\d{1,12}\.\d{1,20})_(\d{1,18})")


class FeedRequest(Arguments):
    project: str | None = None
    type: str | None = None
    agent: str | None = None
    author: str | None = None
    path: str | None = None
    day: str | None = None  # The list begins with that day's last card.
    cursor: str = ""
    after: int | None = None  # The last change that a live page has seen.


@dataclass
class Card:
    first: Record  # A card keeps the place of its first record, however long its turn goes on.
    is_turn: bool = False
    prompt: Record | None = None
    reply: Record | None = None
    findings: list[Record] = field(default_factory=list)
    calls: Calls | None = None

    @property
    def cursor(self) -> str:
        return _cursor_at(self.first.at, self.first.id)


@dataclass(frozen=True)
class Cards:
    """One page of a list."""

    cards: list[Card]
    next_cursor: str | None
    change: int  # The store's change counter when the page was read.
    former_paths: tuple[str, ...] = ()  # In a file's list, the paths that it was renamed from.


@dataclass(frozen=True)
class Watch:
    """What a live page is showing. Two pages that show the same have equal watches."""

    filters: Filters


class Feed:
    def __init__(self, store: Store, scopes: Scopes) -> None:
        self._store, self._scopes = store, scopes

    def page(self, request: FeedRequest) -> Cards:
        """Return the newest cards that the request asks for, or those past its cursor."""
        filters, cursor = self._filters(request), request.cursor
        if request.day and not cursor:
            _, midnight = period("The day", request.day, self._store.clock.now())
            cursor = _cursor_at(midnight)
        with self._store.reading() as db:
            if request.path:
                former = _former_paths(db, filters.project_id, request.path)
                filters = replace(filters, former_files=former)
            return _load_page(db, filters, cursor)

    def last_change(self) -> int:
        """Return the store's change counter, which rises with every write to a record."""
        with self._store.reading() as db:
            return records.last_change(db)

    def watch(self, request: FeedRequest) -> Watch:
        """Check a live page's request, and return what `changed_cards` needs of it."""
        return Watch(self._filters(request))

    def changed_cards(self, watch: Watch, seen: int) -> list[Card] | None:
        """Return the cards that changed after `seen`, or None if the page must be loaded again."""
        by_turn = _is_by_turn(watch.filters)
        with self._store.reading() as db:
            changes = records.last_change(db) - seen
            if not 0 < changes <= MOST_CHANGES or seen < erasing.last_removal(db):
                return None
            ids = record_lists.changed_since(db, seen, watch.filters, by_turn)
            if len(ids) > MOST_CHANGED_CARDS:
                return None
            checker = FreshnessChecker(db)
            return [_load_card(checker, first, by_turn) for first in records.get(db, ids)]

    def _filters(self, request: FeedRequest) -> Filters:
        project_id = self._scopes.of(Caller(), request.project).project_id
        search = SearchRequest(type=request.type, file=request.path)
        return replace(
            search.filters(project_id, None, None, self._store.clock.now()),
            agent=request.agent,
            author=request.author,
            events_only=not request.path,  # Lessons about a file belong on its page.
        )


def _is_by_turn(filters: Filters) -> bool:
    """Whether to group by turn. Whoever asks for one type or file wants those records alone."""
    return not filters.labels and not filters.file


def _cursor_at(at: float, record_id: int = 0) -> str:
    return f"{float(at)!r}_{record_id}"


def _parse_cursor(cursor: str) -> tuple[float, int]:
    if not (match := _CURSOR.fullmatch(cursor)):
        raise BadInput(f"{cursor[:40]!r} is not a place in this list.")
    return float(match[1]), int(match[2])


def _load_page(db: Database, filters: Filters, cursor: str) -> Cards:
    beyond = _parse_cursor(cursor) if cursor else None
    by_turn = _is_by_turn(filters)
    firsts = record_lists.page(db, filters, beyond, PAGE_SIZE + 1, by_turn)
    paths = (filters.file, *filters.former_files) if filters.file else ()
    checker = FreshnessChecker(db, paths=paths)
    cards = [_load_card(checker, first, by_turn) for first in firsts[:PAGE_SIZE]]
    next_cursor = cards[-1].cursor if len(firsts) > PAGE_SIZE else None
    return Cards(cards, next_cursor, records.last_change(db), filters.former_files)


def _load_card(checker: FreshnessChecker, first: Record, by_turn: bool) -> Card:
    db = checker.db
    if not by_turn or not first.turn_id:
        return Card(checker.check(first))
    return Card(
        first,
        is_turn=True,
        prompt=records.last_of_turn(db, first.turn_id, "prompt"),
        reply=records.last_of_turn(db, first.turn_id, "reply"),
        findings=checker.check_all(record_lists.findings(db, first.turn_id)),
        calls=record_lists.calls(db, first.turn_id, CALLS_SHOWN),
    )


def _former_paths(db: Database, project_id: int | None, path: str) -> tuple[str, ...]:
    """Ask git for the file's earlier names, in the first checkout that has the file."""
    for checkout in projects.checkouts(db):
        is_wanted = project_id in (None, checkout.project.id)
        if is_wanted and os.path.isfile(os.path.join(checkout.root, path)):
            with suppress(GitFailed):  # The page still has what was done under this name.
                return tuple(git.former_paths(locate(checkout.root), path))
    return ()
