"""Search and timeline."""

from dataclasses import dataclass, field
from typing import Any, Literal

from sqlite_utils import Database

from backtrail.edge.errors import NotFound
from backtrail.model import Heading
from backtrail.search.keywords import Term, any_term, terms_of
from backtrail.search.requests import SearchRequest, TimelineRequest
from backtrail.store import finding, records
from backtrail.store.finding import Filters

HISTORY = frozenset({"summary", "observation", "digest", "note"})


@dataclass(frozen=True)
class Answer:
    results: list[Heading]
    missing: list[str] = field(default_factory=list)  # the query's words that no result has
    anchor: int | None = None
    degraded: str | None = None

    @property
    def evidence(self) -> Literal["found", "partial", "none"]:
        if not self.results:
            return "none"
        return "partial" if self.missing else "found"

    def to_json(self) -> dict[str, Any]:
        return {
            "results": [heading.to_json() for heading in self.results],
            "evidence": self.evidence,
            "degraded": self.degraded,
        }


def search(db: Database, request: SearchRequest, filters: Filters) -> Answer:
    terms = terms_of(request.query)
    if request.query and not terms:
        return Answer([])
    if terms and request.orderBy == "relevance":
        scores = finding.by_keywords(db, any_term(terms), filters, request.offset + request.limit)
        results = finding.by_ids(db, list(scores)[request.offset :])
    else:
        oldest_first = request.orderBy == "date_asc"
        results = finding.by_time(
            db, filters, request.limit, request.offset, oldest_first, any_term(terms)
        )
    return Answer(results, _missing(db, terms, results))


def timeline(db: Database, request: TimelineRequest, project_id: int | None) -> Answer:
    anchor_id, missing = request.anchor, []
    if anchor_id is None and request.query:
        best = search(db, SearchRequest(query=request.query, limit=1), Filters(project_id))
        if not best.results:
            return best
        anchor_id, missing = best.results[0].id, best.missing
    if anchor_id is None:
        history = finding.by_time(db, Filters(project_id, labels=(HISTORY,)), limit=30)
        return Answer((history or finding.by_time(db, Filters(project_id), limit=30))[::-1])
    if not (found := records.get(db, [anchor_id])):
        raise NotFound(f"There is no record m{anchor_id}.")
    anchor = found[0]
    before = finding.beside(db, anchor, anchor.project_id, request.depth_before, later=False)
    after = finding.beside(db, anchor, anchor.project_id, request.depth_after, later=True)
    return Answer([*before, *finding.by_ids(db, [anchor.id]), *after], missing, anchor.id)


def _missing(db: Database, terms: list[Term], results: list[Heading]) -> list[str]:
    ids = [heading.id for heading in results]
    return [term.word for term in terms if ids and not finding.matching_among(db, term.match, ids)]
