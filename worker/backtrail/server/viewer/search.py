"""Search as you type, with the ranking and the filters that the agent gets."""

import re
from dataclasses import replace

from starlette.responses import Response

from backtrail.base.errors import BadInput, NotFound
from backtrail.base.place import Place
from backtrail.base.text import headline
from backtrail.model import Record
from backtrail.repo.freshness import FreshnessChecker
from backtrail.repo.scope import Caller
from backtrail.search.keywords import Term, by_its_start, terms_of
from backtrail.search.requests import SearchRequest, Text
from backtrail.server.viewer.pages import Visit, route
from backtrail.store import full_text, projects, record_lists, records
from backtrail.store.filters import Filters
from backtrail.store.full_text import MARK_END, MARK_START


class ViewerSearch(SearchRequest):
    author: Text | None = None

    def filters(
        self, project_id: int | None, kinds: str | None, place: Place | None, now: float
    ) -> Filters:
        return replace(super().filters(project_id, kinds, place, now), author=self.author)


def search(visit: Visit) -> Response:
    memory, given = visit.memory, dict(visit.given)
    given["query"] = given.pop("q", given.get("query", ""))
    with memory.reading() as db:
        form = {"given": given, "projects": projects.names(db), "authors": record_lists.authors(db)}
    try:
        request = ViewerSearch.parse(given)
        answer = memory.search(Caller(), request).answer
    except (BadInput, NotFound) as error:
        return visit.page("search.html", 400, error=str(error), **form)
    terms, ids = terms_of(request.query), [heading.id for heading in answer.results]
    match = " OR ".join((by_its_start(term) or term).match for term in terms)
    with memory.reading() as db:
        marked = full_text.marked(db, match, ids) if terms else {}
        found = FreshnessChecker(db).check_all(records.get(db, ids))
    results = [(record, *_excerpts(record, marked.get(record.id), terms)) for record in found]
    return visit.page(
        "search.html", 200, error=None, request=request, answer=answer, results=results, **form
    )


def _excerpts(record: Record, marked: tuple[str, str] | None, terms: list[Term]) -> tuple[str, str]:
    title, text = marked or (record.title, "")
    if MARK_START not in title + text:
        # FTS5 matched a part of an identifier or of CJK text, a fact, or nothing but the meaning.
        words = [spelling.strip('"') for term in terms for spelling in term.spellings]
        pattern = re.compile(f"(?:{'|'.join(map(re.escape, words)) or '(?!)'})+", re.I)
        whole = "\n".join([record.text, *record.facts, *record.paths])
        start = max(first.start() - 60, 0) if (first := pattern.search(whole)) else 0
        text = ("…" if start else "") + headline(whole[start:], 220)
        title, text = (pattern.sub(rf"{MARK_START}\g<0>{MARK_END}", part) for part in (title, text))
    return title, "" if text.split() == title.split() else text


ROUTES = [route("/search", search)]
