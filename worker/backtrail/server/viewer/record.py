"""One record, with what leads to it and from it."""

from starlette.responses import Response

from backtrail.model import parse_id
from backtrail.repo.freshness import FreshnessChecker
from backtrail.search import timeline
from backtrail.server.viewer.pages import Visit, route
from backtrail.store import record_lists, record_sources


def record(visit: Visit) -> Response:
    found = visit.memory.record(parse_id(visit.given["id"]))
    with visit.memory.reading() as db:
        neighbours = [] if found.kind == "digest" else timeline.around(db, found.id, 4, 4).results
        related = {
            "Made from": record_lists.by_ids(db, found.sources),
            "Cited by": record_sources.citing(db, found.id),
            "Links to": record_lists.by_ids(db, found.links),
            "Linked from": record_lists.by_ids(db, found.linked_from),
            "Replaces": record_lists.replaced_by(db, found.id),
            "Before and after": neighbours,
        }
        FreshnessChecker(db).check_all(
            heading for headings in related.values() for heading in headings
        )
    return visit.page("record.html", record=found, related=related)


ROUTES = [route("/m/{id}", record)]
