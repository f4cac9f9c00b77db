"""One record, with what leads to it and from it."""

from starlette.responses import Response

from backtrail.model import LEARNED_KINDS, Heading, Record, parse_id
from backtrail.repo.freshness import FreshnessChecker
from backtrail.search import timeline
from backtrail.server.viewer.lessons import is_lesson, load_lesson
from backtrail.server.viewer.pages import Visit, route
from backtrail.server.viewer.threads import load_thread
from backtrail.store import record_lists, record_sources
from backtrail.store.connection import Database

MOST_EVIDENCE = 200


def record(visit: Visit) -> Response:
    memory = visit.memory
    found = memory.record(parse_id(visit.given["id"]))
    lesson = load_lesson(memory, found, MOST_EVIDENCE) if is_lesson(found) else None
    thread = load_thread(memory, found) if found.kind == "thread" else None
    # A lesson's sources are shown as its evidence, and its links as its conflicts.
    sources = [] if found.kind in LEARNED_KINDS else found.sources
    links, linked_from = (
        [i for i in ids if i not in found.conflicts_with]
        for ids in (found.links, found.linked_from)
    )
    with memory.reading() as db:
        related = {
            "Its turns": thread.turns if thread else [],
            "Made from": record_lists.by_ids(db, sources),
            "Cited by": record_sources.citing(db, found.id),
            "Links to": record_lists.by_ids(db, links),
            "Linked from": record_lists.by_ids(db, linked_from),
            "Replaces": record_lists.replaced_by(db, found.id),
            "Before and after": _neighbours(db, found),
        }
        FreshnessChecker(db).check_all(
            heading for headings in related.values() for heading in headings
        )
    return visit.page("record.html", record=found, related=related, lesson=lesson, thread=thread)


def _neighbours(db: Database, found: Record) -> list[Heading]:
    """What spans sessions has none, and is none."""
    if found.kind in ("digest", *LEARNED_KINDS):
        return []
    around = timeline.around(db, found.id, 4, 4).results
    return [heading for heading in around if heading.kind not in LEARNED_KINDS]


ROUTES = [route("/m/{id}", record)]
