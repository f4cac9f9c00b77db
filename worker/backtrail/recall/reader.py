"""The three steps of reading memory, the same for MCP, HTTP and the CLI."""

from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from backtrail import scores
from backtrail.base.errors import BadInput, NotFound
from backtrail.base.place import Place
from backtrail.base.text import count
from backtrail.model import Heading, Record, estimate_tokens
from backtrail.recall.known import Known
from backtrail.recall.questions import answer_to
from backtrail.recall.rendering import index_line, lesson_line, one_line, thread_line, whole_record
from backtrail.recall.results import Result, as_fetched, results_of
from backtrail.repo.freshness import FreshnessChecker
from backtrail.repo.profile import Profile
from backtrail.repo.scope import Caller, Scope, Scopes
from backtrail.search import named, timeline
from backtrail.search.engine import LONG_SHOTS, Answer, Engine
from backtrail.search.evidence import JUDGED, Evidence
from backtrail.search.requests import FetchRequest, SearchRequest, TimelineRequest
from backtrail.store import record_lists
from backtrail.store.database import Store
from backtrail.store.filters import Filters

# How far down a stale record moves.
STALE_PLACES = 3


@dataclass(frozen=True)
class Listing:
    answer: Answer
    scope: Scope
    in_time_order: bool = False
    matches: dict[int, Result] = field(default_factory=dict)  # Only a query has them.
    records: list[Record] = field(default_factory=list)  # These are the results in full.

    def to_json(self) -> dict[str, Any]:
        found = self.answer.to_json()
        for result in found["results"]:
            result |= match.to_json() if (match := self.matches.get(result["id"])) else {}
        return found

    def to_text(self) -> str:
        answer, project = self.answer, self.scope.project
        where = f"project {one_line(project.name, 80)}" if project else "all projects"
        where += " (no project is known here)" if self.scope.is_fallback else ""
        remarks = list(filter(None, [answer.remark, answer.degraded]))
        if not answer.results and answer.evidence.verdict != "none":
            return f"There are no further results in {where}."
        if not answer.results and answer.remark:
            return f"Evidence: none. {answer.remark.removesuffix('.')} in {where}."
        if not answer.results:
            wider = ' Other words, fewer filters or project "*" may find more.' if project else ""
            return "\n".join([f"Evidence: none. Nothing matches in {where}.{wider}", *remarks])
        if self.in_time_order:
            remarks += [self._evidence()] if answer.evidence.verdict != "found" else []
            return "\n".join([f"Timeline of {where}, oldest first:", *remarks, *self._by_day()])
        lines = [
            self.matches[h.id].line(not project) if h.id in self.matches else _line(h, not project)
            for h in answer.results[: LONG_SHOTS if answer.evidence.verdict == "none" else None]
        ]
        return "\n".join([f"{self._evidence()} Records of {where}:", *remarks, *lines])

    def _evidence(self) -> str:
        verdict, missing = self.answer.evidence.verdict, self.answer.evidence.missing
        sentences = [f"Evidence: {verdict}."]
        if verdict == "none":
            sentences.append("This is probably not in memory.")
        if missing:
            sentences.append(f"The best results lack: {one_line(', '.join(missing), 200)}.")
        elif verdict == "partial":
            sentences.append("No one record is a close match.")
        return " ".join(sentences)

    def _by_day(self) -> list[str]:
        lines = []
        days = groupby(self.answer.results, lambda h: h.kind != "digest" and h.created_at.date())
        for day, headings in days:
            lines += [str(day)] if day else []  # a digest names its own period
            for heading in headings:
                if skipped := self.answer.gaps.get(heading.id):
                    lines.append(f"({count(skipped, 'record')} left out)")
                mark = " ← anchor" if heading.id == self.answer.anchor else ""
                lines.append(index_line(heading, "%H:%M", not self.scope.project) + mark)
        return lines


@dataclass(frozen=True)
class Fetched:
    found: list[Record]
    missing: list[int]
    max_tokens: int
    children: dict[int, list[Heading]]  # of digests
    starts: dict[int, int]

    def to_json(self) -> list[dict[str, Any]]:
        return [record.to_json() for record in self.found]

    def to_text(self) -> str:
        parts, left_out, room = [], [], self.max_tokens
        for record in self.found:
            children, start = self.children.get(record.id, []), self.starts[record.id]
            text = whole_record(record, children, start=start)
            cost = estimate_tokens(text)
            if cost <= room:
                parts.append(text)
            elif not parts:  # rather the start of one record than nothing
                fitting = max(len(text) * room // cost - 200, 100)
                shown = whole_record(record, children, fitting, start)
                parts.append(f"{shown}\n(Cut to fit max_tokens; the whole costs ~{cost}.)")
            else:
                left_out.append(record.citation + (f"@{start}" if start else ""))
                continue
            room -= cost
        if left_out:
            parts.append(f"Left out to fit max_tokens; fetch again: {', '.join(left_out)}")
        return "\n\n".join([*parts, _no_such(self.missing)] if self.missing else parts)


class Reader:
    def __init__(self, store: Store, scopes: Scopes, engine: Engine, profile: Profile) -> None:
        self._store, self._scopes, self._engine, self._profile = store, scopes, engine, profile

    def search(self, caller: Caller, request: SearchRequest, kinds: str | None = None) -> Listing:
        scope = self._scopes.of(caller, request.project)
        filters = self._filters(caller, request, scope, kinds)
        with self._store.reading() as db:
            listed = named.records_in(db, request, filters)
        if listed:
            return self._listing(self._checked(caller, listed), scope)
        if not request.query or request.orderBy != "relevance":
            answer = self._checked(caller, self._engine.search(request, filters))
            return self._with_passages(self._listing(answer, scope), answer, request, filters)
        if filters == Filters(scope.project_id) and (known := self._known(caller, request, scope)):
            return known
        ranking = self._ranking(caller, request, filters)
        page = replace(ranking, results=ranking.results[request.offset :][: request.limit])
        return self._with_passages(self._listing(page, scope), ranking, request, filters)

    def count(self, caller: Caller, request: SearchRequest, most: int) -> int:
        """Count a search's results up to `most`, without loading or checking them."""
        filters = self._filters(caller, request, self._scopes.of(caller, request.project), None)
        from_the_top = request.model_copy(update={"offset": 0, "limit": most})
        return len(self._engine.search(from_the_top, filters).results)

    def _filters(
        self, caller: Caller, request: SearchRequest, scope: Scope, kinds: str | None
    ) -> Filters:
        filters = request.filters(scope.project_id, kinds, caller.place, self._store.clock.now())
        if not request.session:
            return filters
        with self._store.reading() as db:
            session = named.session_called(db, request.session)
        return replace(filters, session=session, project_id=None)

    def _known(self, caller: Caller, request: SearchRequest, scope: Scope) -> Listing | None:
        """Answer a question about the work as a whole from lessons and threads, if it is one."""
        with self._store.reading() as db:
            known = Known(db, self._profile, scope.project_id, self._place(caller, scope))
            if (found := answer_to(request.query, known)) is None:
                return None
            page = found[request.offset :][: request.limit]
            answer = replace(Answer.listing([*found]), results=[*page])
            return Listing(answer, scope, records=as_fetched(db, page))

    def _ranking(self, caller: Caller, request: SearchRequest, filters: Filters) -> Answer:
        """Rank from the best result to past the page. Cited ones go first, and stale ones sink."""
        limit = max(request.offset + request.limit + STALE_PLACES, JUDGED)
        from_the_top = request.model_copy(update={"offset": 0, "limit": limit})
        answer = self._checked(caller, self._engine.search(from_the_top, filters))
        places = {
            heading.id: place + (STALE_PLACES + 0.5 if _sinks(heading) else 0)
            for place, heading in enumerate(answer.results)
        }
        results = sorted(answer.results, key=lambda heading: places[heading.id])
        with self._store.reading() as db:
            mentioned = Answer.listing(named.cited_in(db, request.query, filters))
        if cited := self._checked(caller, mentioned).results:
            cited_ids = {heading.id for heading in cited}
            results = [*cited, *(heading for heading in results if heading.id not in cited_ids)]
            if answer.evidence.verdict == "none":
                answer = replace(answer, evidence=replace(answer.evidence, verdict="partial"))
        return replace(answer, results=results)

    def _listing(self, answer: Answer, scope: Scope, in_time_order: bool = False) -> Listing:
        with self._store.reading() as db:
            whole = as_fetched(db, answer.results)
        # A session or an id brings its own project.
        if scope.project and {h.project_id for h in answer.results} - {scope.project_id, None}:
            scope = self._scopes.of(Caller(), "*")
        return Listing(answer, scope, in_time_order, records=whole)

    def _with_passages(
        self, page: Listing, ranking: Answer, request: SearchRequest, filters: Filters
    ) -> Listing:
        with self._store.reading() as db:
            matches = results_of(db, ranking, page.records, request.offset, filters.as_of)
        return replace(page, matches=matches)

    def _checked(self, caller: Caller, answer: Answer) -> Answer:
        """Leave out what the user's profile withholds, and judge the freshness of the rest."""
        here = self._scopes.here(caller)
        with self._store.reading() as db:
            withheld = self._profile.withheld(db, answer.results)
            results = [heading for heading in answer.results if heading.id not in withheld]
            evidence = Evidence("none") if withheld and not results else answer.evidence
            results = FreshnessChecker(db, here).check_all(results)
            return replace(answer, results=results, evidence=evidence)

    def _place(self, caller: Caller, scope: Scope) -> Place | None:
        here = self._scopes.here(caller)
        return here[1] if here and here[0] == scope.project_id else None

    def timeline(self, caller: Caller, request: TimelineRequest) -> Listing:
        scope, anchor_id, best = self._scopes.of(caller, request.project), request.anchor, None
        if anchor_id is None and request.query:
            wanted = SearchRequest(query=request.query, limit=1)
            with self._store.reading() as db:
                best = named.records_in(db, wanted, Filters(scope.project_id))
            best = best or self._engine.search(wanted, Filters(scope.project_id))
            if not best.results:
                return Listing(best, scope)
            anchor_id = best.results[0].id
        with self._store.reading() as db:
            if anchor_id is None:
                months = self._checked(caller, timeline.history(db, scope.project_id))
                return self._listing(months, scope, in_time_order=True)
            answer = timeline.around(db, anchor_id, request.depth_before, request.depth_after)
        if best:
            answer = replace(answer, evidence=best.evidence, degraded=best.degraded)
        # An anchor brings its own project.
        if anchor := next((h for h in answer.results if h.id == answer.anchor), None):
            scope = self._scopes.of(caller, anchor.project or "*")
        return self._listing(self._checked(caller, answer), scope, in_time_order=True)

    def fetch(self, request: FetchRequest, caller: Caller | None = None) -> Fetched:
        here = self._scopes.here(caller) if caller else None
        # Of two places in one record, the earlier covers both.
        starts = dict(request.ids) | dict(sorted(request.ids, reverse=True))
        with self._store.reading() as db:
            checker = FreshnessChecker(db, here)
            found = as_fetched(db, checker.check_all(record_lists.by_ids(db, list(starts))))
            known = Known(db, self._profile, *(here or (None,)))
            found = [known.settled(one) if one.kind == "thread" else one for one in found]
            scores.add_to(db, [one for one in found if one.kind == "lesson" or one.standing])
            children = {
                r.id: checker.check_all(timeline.children(db, r))
                for r in found
                if r.kind == "digest"
            }
        for record in found:
            if starts[record.id] > len(record.content):
                length = count(len(record.content), "character")
                raise BadInput(f"{record.citation}@{starts[record.id]} is past its {length}.")
        missing = sorted(starts.keys() - {record.id for record in found})
        return Fetched(found, missing, request.max_tokens, children, starts)

    def record(self, record_id: int, caller: Caller | None = None) -> Record:
        if not (found := self.fetch(FetchRequest.parse({"ids": record_id}), caller).found):
            raise NotFound(_no_such([record_id]))
        return found[0]


def _sinks(heading: Heading) -> bool:
    """Return whether it is stale and so goes last. A summary always keeps its place."""
    return heading.freshness.is_stale and heading.kind != "summary"


def _line(heading: Heading, with_project: bool) -> str:
    """Return a result's line. A lesson or thread that answers a question is given whole."""
    if not isinstance(heading, Record):
        return index_line(heading, with_project=with_project)
    project = f" [{one_line(heading.project or 'all', 30)}]" if with_project else ""
    return (thread_line if heading.kind == "thread" else lesson_line)(heading) + project


def _no_such(ids: list[int]) -> str:
    return f"There is no record {', '.join(f'm{record_id}' for record_id in ids)}."
