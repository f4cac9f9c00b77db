"""Search as you type, with the ranking and the filters that the agent gets."""

import re

from starlette.responses import Response

from backtrail.base.errors import BadInput, NotFound
from backtrail.model import Record
from backtrail.repo.scope import Caller
from backtrail.search.excerpts import Clues, pattern_of
from backtrail.search.keywords import Term, terms_of
from backtrail.search.requests import AuthorSearchRequest
from backtrail.server.viewer.formats import MARK_END, MARK_START, in_plain_words
from backtrail.server.viewer.pages import Visit, route

EXCERPT_LENGTH = 260


def search(visit: Visit) -> Response:
    memory, given = visit.memory, dict(visit.given)
    given["query"] = given.pop("q", given.get("query", ""))
    choices = memory.views.choices()
    form = {"given": given, "projects": choices.projects, "authors": choices.authors}
    try:
        request = AuthorSearchRequest.parse(given)
        listing = memory.search(Caller(), request)
    except (BadInput, NotFound) as error:
        return visit.page("search.html", 400, error=in_plain_words(str(error)), **form)
    answer, terms = listing.answer, terms_of(request.query)
    results = [(record, *_excerpts(record, answer.clues, terms)) for record in listing.records]
    return visit.page(
        "search.html", 200, error=None, request=request, answer=answer, results=results, **form
    )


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
