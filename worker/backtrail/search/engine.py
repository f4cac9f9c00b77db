"""Search: from a request to ranked headings, and how far they answer it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from backtrail.model import Heading
from backtrail.search import candidates
from backtrail.search.candidates import Candidates, ParsedQuery
from backtrail.search.duplicates import distinct
from backtrail.search.evidence import JUDGED, Evidence, Strength, judge, strength
from backtrail.search.excerpts import Clues
from backtrail.search.keywords import Term, any_term, is_sentence, terms_of, whole_phrase
from backtrail.search.periods import NamedTime, time_in
from backtrail.search.ranking import rank
from backtrail.search.requests import SearchRequest
from backtrail.search.vectors.index import VectorIndex, keywords_only
from backtrail.search.vectors.meaning import Meaning
from backtrail.search.vectors.process import ChildFailure
from backtrail.store import projects, record_lists
from backtrail.store.connection import Database
from backtrail.store.database import Store
from backtrail.store.filters import Filters

HISTORY = frozenset({"summary", "observation", "note"})
DEPTHS = (100, 400, 1600, 6400)
LONG_SHOTS = 5
# All that "what did we work on yesterday?" asks for is the day.
ANY_WORK = {
    *("done", "work", "worked", "working", "happen", "happened", "change", "changed", "going"),
    *("get", "accomplish", "accomplished", "busy", "recap", "summary", "summarize", "summarise"),
}


@dataclass(frozen=True)
class Answer:
    results: list[Heading]
    evidence: Evidence
    anchor: int | None = None
    degraded: str | None = None
    remark: str | None = None
    strengths: dict[int, Strength] = field(default_factory=dict)  # The first results have one.
    clues: Clues | None = None  # Only the answer to a query has them.
    gaps: dict[int, int] = field(default_factory=dict)  # A timeline skips so many before each id.

    @classmethod
    def listing(cls, results: list[Heading]) -> "Answer":
        return cls(results, Evidence("found" if results else "none"))

    def later_match(self, first: Heading) -> Heading | None:
        """Return the newest of the best results that came after `first` and matches as well."""
        if first.id not in self.strengths:
            return None
        enough = self.strengths[first.id].support
        later = [
            heading
            for heading in self.results
            if heading.id in self.strengths
            and self.strengths[heading.id].support >= enough
            and heading.happened > first.happened
            and heading.kind != "tool"
        ]
        return max(later, key=lambda heading: heading.happened, default=None)

    def to_json(self) -> dict[str, Any]:
        return {
            "results": [heading.to_json() for heading in self.results],
            "evidence": self.evidence.verdict,
            "missing": self.evidence.missing,
            "degraded": self.degraded,
            "remark": self.remark,
        }


class Engine:
    def __init__(self, store: Store, vectors: VectorIndex) -> None:
        self._store, self._vectors = store, vectors

    def search(self, request: SearchRequest, filters: Filters, waits: bool = True) -> Answer:
        """Answer a request. Without `waits`, vectors are used only if they are ready."""
        with self._store.reading() as db:
            time = time_in(db, request.query, filters)
            if time and all(t.word.lower() in ANY_WORK for t in terms_of(time.rest, or_any=False)):
                return _of_a_time(db, request, filters, time)
            remark = time.nothing_recorded if time and not time.has_records else None
            query, period = (time.rest, time.span) if time and not remark else (request.query, None)
            terms = terms_of(query)
            if not terms:
                return Answer.listing([] if query else _by_time(db, request, filters))
            if request.orderBy != "relevance":
                then = filters.within(*period) if period else filters
                return replace(_in_time_order(db, request, then, terms), remark=remark)
        meaning, degraded = self._vectors.meaning(query, waits)
        with self._store.reading() as db:
            try:
                answer = _ranked(db, request, filters, terms, meaning, period)
            except TimeoutError:  # only for a search that does not wait
                answer = _ranked(db, request, filters, terms, None, period)
            except ChildFailure as failure:
                self._vectors.wake()
                answer = _ranked(db, request, filters, terms, None, period)
                degraded = keywords_only(str(failure))
        return replace(answer, degraded=degraded, remark=remark)


def _ranked(
    db: Database,
    request: SearchRequest,
    filters: Filters,
    terms: list[Term],
    meaning: Meaning | None,
    period: tuple[float, float] | None,
) -> Answer:
    end = request.offset + request.limit
    if period:  # a record may spell the date out
        terms = [
            *terms,
            *(replace(t, role="joined") for t in terms_of(request.query) if t not in terms),
        ]
    asked = ParsedQuery(terms, whole_phrase(request.query), period)
    rounds = _rounds(db, asked, meaning, filters, is_sentence(request.query))
    found, ids = next(rounds)
    results, clues = list(islice(distinct(db, ids), max(end, JUDGED))), Clues.of(found)
    while len(results) < end and (deeper := next(rounds, None)):
        results, clues = list(islice(distinct(db, deeper[1]), end)), Clues.of(deeper[0])
    first = [heading.id for heading in results[:JUDGED] if heading.id in found.records]
    similarities = {i: max(clues.similarities[i]) for i in first if i in clues.similarities}
    evidence = judge(first, found.words, similarities, projects.size(db, filters.project_id))
    if evidence.verdict == "none":
        worded = {i for word in found.words for i in word.prominence}
        results = [h for h in results if h.id in worded or h.id in first[:LONG_SHOTS]]
    strengths = {i: strength(i, found.words, similarities.get(i)) for i in first}
    return Answer(results[request.offset : end], evidence, strengths=strengths, clues=clues)


def _rounds(
    db: Database, asked: ParsedQuery, meaning: Meaning | None, filters: Filters, is_a_sentence: bool
) -> Iterator[tuple[Candidates, list[int]]]:
    """Rank ever more candidates. Each round only adds to the last, so pages never overlap."""
    lines: dict[int, int] = {}
    by_turn = not filters.labels
    for depth in DEPTHS:
        found = candidates.gather(db, asked, meaning, filters, depth)
        for record_id in rank(found, is_a_sentence, by_turn):
            turn_id = found.records[record_id].turn_id if by_turn else None
            lines.setdefault(turn_id or -record_id, record_id)
        yield found, list(lines.values())
        if not found.may_have_more:
            return


def _of_a_time(db: Database, request: SearchRequest, filters: Filters, time: NamedTime) -> Answer:
    if time.has_records:
        return history(db, request, filters.within(*time.span))
    mentions = _by_time(db, request, filters, time.phrase) if time.phrase else []
    if not mentions:
        return Answer([], Evidence("none"), remark=time.nothing_recorded)
    remark = f"{time.nothing_recorded} These mention it."
    clues = Clues(dict.fromkeys(terms_of(request.query), 1), {})
    return Answer(mentions, Evidence("partial"), remark=remark, clues=clues)


def _in_time_order(
    db: Database, request: SearchRequest, filters: Filters, terms: list[Term]
) -> Answer:
    words = candidates.weigh(db, terms, filters, candidates.COMMON)
    results = _by_time(db, request, filters, any_term([word.term for word in words]))
    ids = [heading.id for heading in results]
    candidates.complete(db, words, ids)
    best_first = sorted(ids, key=candidates.keyword_scores(words).__getitem__, reverse=True)
    evidence = judge(best_first, words, {}, projects.size(db, filters.project_id))
    return Answer(results, evidence, clues=Clues.of(Candidates(words)))


def history(db: Database, request: SearchRequest, filters: Filters) -> Answer:
    """List what was distilled or, if nothing was, whatever passes the filters."""
    distilled = replace(filters, labels=(*filters.labels, HISTORY))
    has_any = record_lists.by_time(db, distilled, limit=1)
    return Answer.listing(_by_time(db, request, distilled if has_any else filters))


def _by_time(
    db: Database, request: SearchRequest, filters: Filters, match: str | None = None
) -> list[Heading]:
    oldest_first = request.orderBy == "date_asc"
    return record_lists.by_time(db, filters, request.limit, request.offset, oldest_first, match)
