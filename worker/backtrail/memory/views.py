"""What the viewer reads, apart from its feed. Each method reads one snapshot of the store."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from backtrail.base.errors import NotFound
from backtrail.model import LEARNED_KINDS, Heading, Project, Record
from backtrail.repo.freshness import FreshnessChecker
from backtrail.search import timeline
from backtrail.store import (
    batches,
    erasing,
    injections,
    projects,
    record_links,
    record_lists,
    records,
    sessions,
    statistics,
    wrong_hints,
)
from backtrail.store.connection import Database
from backtrail.store.database import Store
from backtrail.store.filters import Filters

MOST_NOTES = MOST_BATCHES = 50
MOST_FILES = 10
NEIGHBOURS = 4


@dataclass(frozen=True)
class Choices:
    """The values that a form's filters offer."""

    projects: list[str]
    agents: list[str]
    authors: list[str]


@dataclass(frozen=True)
class LedgerEntry:
    """Something that a session was told unasked, and what prompted it."""

    told: injections.Injection
    causes: list[Heading]
    cited: list[tuple[Heading, list[str]]]  # Each comes with the ways that the agent then used it.
    is_marked_wrong: bool


@dataclass(frozen=True)
class ProjectActivity:
    records_by_day: dict[str, int]
    kinds_of_work: list[tuple[str, int]]
    busiest_files: list[tuple[str, int]]


class Views:
    def __init__(self, store: Store) -> None:
        self._store = store

    def choices(self) -> Choices:
        with self._store.reading() as db:
            return Choices(projects.names(db), sessions.agents(db), record_lists.authors(db))

    def headings(self, ids: list[int]) -> list[Heading]:
        """Return the headings of the records that exist, in the order given."""
        with self._store.reading() as db:
            return record_lists.by_ids(db, ids)

    def earlier_versions(self, record_id: int) -> list[Record]:
        """Return what the record replaced, at any remove, newest first."""
        with self._store.reading() as db:
            return records.get(db, sorted(erasing.earlier_versions(db, [record_id]), reverse=True))

    def related(self, record: Record) -> dict[str, list[Heading]]:
        """Return the records that lead to this one or from it, under a title for each relation."""
        # A lesson's sources are shown as its evidence, and its links as its conflicts.
        sources = [] if record.kind in LEARNED_KINDS else record.sources
        links = [one for one in record.links if one not in record.conflicts_with]
        linked_from = [one for one in record.linked_from if one not in record.conflicts_with]
        with self._store.reading() as db:
            turns = record_lists.by_ids(db, record.sources) if record.kind == "thread" else []
            related = {
                "Its turns": sorted(turns, key=lambda turn: (turn.at, turn.id)),
                "Made from": record_lists.by_ids(db, sources),
                "Cited by": record_links.citing(db, record.id),
                "Links to": record_lists.by_ids(db, links),
                "Linked from": record_lists.by_ids(db, linked_from),
                "Replaces": record_lists.replaced_by(db, record.id),
                "Before and after": _neighbours(db, record),
            }
            checker = FreshnessChecker(db)
            return {title: checker.check_all(found) for title, found in related.items()}

    def notes(self) -> tuple[list[Record], list[Heading]]:
        """Return the pinned records of all projects, and the newest notes."""
        only_notes = Filters(labels=(frozenset({"note"}),))
        with self._store.reading() as db:
            checker = FreshnessChecker(db)
            pinned = checker.check_all(record_lists.pinned(db, None))
            return pinned, checker.check_all(record_lists.by_time(db, only_notes, MOST_NOTES))

    def session(self, session_id: int) -> tuple[dict[str, Any], list[LedgerEntry]]:
        """Return a session's row, with its project's name, and all that it was told."""
        with self._store.reading() as db:
            if not (session := sessions.described(db, session_id)):
                raise NotFound(f"There is no session {session_id}.")
            return session, _ledger(db, session_id)

    def activity(self, project: Project) -> ProjectActivity:
        with self._store.reading() as db:
            return ProjectActivity(
                statistics.records_by_day(db, project.id),
                statistics.kinds_of_work(db, project.id),
                statistics.busiest_files(db, project.id, MOST_FILES),
            )

    def model_use(self, since: date) -> tuple[dict[str, int], list[batches.Batch]]:
        """Return the tokens that the model cost on each day, and the batches that it failed on."""
        with self._store.reading() as db:
            return statistics.tokens_by_day(db, str(since)), batches.troubled(db, MOST_BATCHES)


def _neighbours(db: Database, record: Record) -> list[Heading]:
    if record.kind in ("digest", *LEARNED_KINDS):  # These span sessions.
        return []
    return timeline.around(db, record.id, NEIGHBOURS, NEIGHBOURS).results


def _ledger(db: Database, session_id: int) -> list[LedgerEntry]:
    uses = injections.uses(db, session_id)
    entries = []
    for told in injections.of_session(db, session_id):
        cited = [
            (heading, [how for used, how, at in uses if used == heading.id and at >= told.at])
            for heading in record_lists.by_ids(db, told.record_ids)
        ]
        causes = record_lists.by_ids(db, injections.causes(db, told))
        is_marked_wrong = bool(wrong_hints.among(db, told.record_ids))
        entries.append(LedgerEntry(told, causes, cited, is_marked_wrong))
    return entries
