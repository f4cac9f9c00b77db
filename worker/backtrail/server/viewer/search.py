"""Search as you type, with the ranking and the filters that the agent gets."""

import re

from starlette.responses import Response

from backtrail.base.errors import BadInput, NotFound
from backtrail.model import Record
from backtrail.search.excerpts import Clues, pattern_of
from backtrail.search.keywords import Term, terms_of
from backtrail.search.requests import AuthorSearchRequest
from backtrail.server.viewer.formats import MARK_END, MARK_START, in_plain_words
from backtrail.server.viewer.pages import PERSON, Visit, route

EXCERPT_LENGTH = 260
MOST_COUNTED = 100


def search(visit: Visit) -> Response:
    memory, given = visit.memory, dict(visit.given)
    given["query"] = given.pop("q", given.get("query", ""))
    try:
        request = AuthorSearchRequest.parse(given)
        listing = memory.search(PERSON, request)
    except (BadInput, NotFound) as error:
        return visit.page("search.html", 400, given=given, error=in_plain_words(str(error)))
    answer, terms = listing.answer, terms_of(request.query)
    results = [(record, *_excerpts(record, answer.clues, terms)) for record in listing.records]
    total = request.offset + len(results)
    most = max(MOST_COUNTED, total)
    if len(results) == request.limit:
        total = max(total, memory.count_results(PERSON, request, most + 1))
    found = {"request": request, "answer": answer, "results": results, "total": total, "most": most}
    return visit.page("search.html", 200, given=given, error=None, **found)


def _excerpts(record: Record, clues: Clues | None, terms: list[Term]) -> tuple[str, str]:
    """Return its title and its passage, with marks around the words that match."""
    start, text = (clues or Clues({}, {})).excerpt(record, EXCERPT_LENGTH)
    if not start and not record.repeats_title:
        text = text.removeprefix(record.title)
    words = pattern_of(terms, record)
    pattern = re.compile(f"(?:(?:{words})(?-i:[a-z]*))+", re.I)
    title, text = (pattern.sub(rf"{MARK_START}\g<0>{MARK_END}", t) for t in (record.title, text))
    return title, "" if text.split() == title.split() else text


ROUTES = [route("/search", search)]
