"""What the viewer reads, apart from its feed and its conversations."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from itertools import chain

from backtrail.model import LEARNED_KINDS, Heading, Project, Record
from backtrail.repo.freshness import FreshnessChecker
from backtrail.search import timeline
from backtrail.store import (
    batches,
    injections,
    projects,
    record_links,
    record_lists,
    records,
    sessions,
    statistics,
    studies,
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
class Evidence:
    """What a lesson rests on. One that the user has edited rests on what its original did."""

    original: Record
    sources: list[Record]  # The one that it quotes comes first, and then the newest.
    conflicts: list[Record]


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

    def other_accounts(self) -> list[str]:
        with self._store.reading() as db:
            return sessions.other_accounts(db)

    def stored(self, ids: list[int]) -> list[Record]:
        """Return those that exist, in the order given and as they are stored."""
        with self._store.reading() as db:
            return records.get(db, ids)

    def evidence(self, lesson: Record) -> Evidence:
        with self._store.reading() as db:
            versions = records.get(db, records.with_earlier_versions(db, [lesson.id]))
            original = next((one for one in versions if one.kind == "lesson"), lesson)
            quoted_at = original.lesson and original.lesson.quoted_at
            sources = records.get(db, original.sources)
            sources.sort(key=lambda source: (source.at != quoted_at, -source.at))
            conflicts = records.get(db, lesson.conflicts_with)
            return Evidence(original, sources, [one for one in conflicts if not one.superseded_by])

    def reading(self, project: Project | None) -> tuple[Counter[date], int]:
        """Count the turns that a model has read, by day, and those that it has not been given."""
        read, unread = Counter[date](), 0
        with self._store.reading() as db:
            for day, state, number in statistics.turns_by_day(db, project.id if project else None):
                if state == studies.Reading.DONE:
                    read[date.fromisoformat(day)] += number
                elif state == studies.Reading.UNWANTED:
                    unread += number
        return read, unread

    def repeats(self, found: list[Record]) -> Counter[date]:
        """Count, by day, the messages that repeat one of these lessons after its first session."""
        said_again: set[tuple[float, int | None]] = set()
        with self._store.reading() as db:
            for lesson in found:
                versions = records.with_earlier_versions(db, [lesson.id])
                prompts = sorted(record_lists.prompts_cited_by(db, versions), key=lambda h: h.at)
                said_again |= {(h.at, h.id) for h in prompts if h.session != prompts[0].session}
                # A note cites no prompts, so its repeats are in the ledger.
                outcomes = chain(*injections.outcomes(db, versions).values())
                said_again |= {(one.at, None) for one in outcomes if one.how == "repeated"}
        return Counter(date.fromtimestamp(at) for at, _ in said_again)

    def related(self, record: Record) -> dict[str, list[Heading]]:
        """Return the records that lead to this one or from it, under a title for each relation."""
        # A lesson's sources are shown as its evidence, and its links as its conflicts.
        sources = [] if record.kind in LEARNED_KINDS else record.sources
        links = [one for one in record.links if one not in record.conflicts_with]
        linked_from = [one for one in record.linked_from if one not in record.conflicts_with]
        with self._store.reading() as db:
            related = {
                "Made from": record_lists.by_ids(db, sources),
                "Cited by": record_links.citing(db, record.id),
                "Links to": record_lists.by_ids(db, links),
                "Linked from": record_lists.by_ids(db, linked_from),
                "Replaces": record_lists.replaced_by(db, record.id),
                "Before and after": _neighbours(db, record),
            }
            checker = FreshnessChecker(db)
            return {title: checker.check_all(found) for title, found in related.items()}

    def notes(self, project: Project | None) -> tuple[list[Record], list[Heading]]:
        """Return the pinned records and the newest notes, of one project or of all."""
        project_id = project.id if project else None
        only_notes = Filters(project_id, labels=(frozenset({"note"}),))
        with self._store.reading() as db:
            checker = FreshnessChecker(db)
            pinned = checker.check_all(record_lists.pinned(db, project_id))
            return pinned, checker.check_all(record_lists.by_time(db, only_notes, MOST_NOTES))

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
