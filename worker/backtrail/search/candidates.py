"""Gathers the records that might answer a query, with all that ranking needs to know of them."""

import functools
import heapq
import math
from collections import defaultdict
from dataclasses import dataclass, field

from backtrail.search.keywords import Term, as_prefix
from backtrail.search.vectors.meaning import Meaning
from backtrail.store import full_text, projects
from backtrail.store.candidates import Candidate, load_candidates
from backtrail.store.connection import Database
from backtrail.store.filters import Filters
from backtrail.store.full_text import RecordSubset, estimated_prominence

# A word in more records than this nominates only its newest, which keeps the time nearly flat as a
# store grows. It still counts for every record that another word, or the meaning, nominates.
COMMON = 400
# Of several words that must all be there, so many are looked up first.
RAREST = 4
BEST_WITH_NEIGHBOURS = 12
_REASONS = 'because OR cause OR reason OR instead OR "the issue" OR "the problem" OR "the fix"'


@dataclass(frozen=True)
class ParsedQuery:
    terms: list[Term]
    phrase: str | None  # all of the query, word for word
    period: tuple[float, float] | None


@dataclass
class Word:
    term: Term
    rarity: float
    prominence: dict[int, float]
    is_common: bool  # among the records that pass the filters
    is_widespread: bool  # in the whole store
    was_said: bool  # and not only read or printed


@dataclass
class Candidates:
    words: list[Word]
    records: dict[int, Candidate] = field(default_factory=dict)
    similarities: dict[int, list[float]] = field(default_factory=dict)  # of each one's passages
    understanding: float = 0  # how far the similarities can be trusted; 0 without vectors
    giving_reasons: set[int] = field(default_factory=set)
    word_for_word: set[int] = field(default_factory=set)
    period: tuple[float, float] | None = None
    may_have_more: bool = False


def gather(
    db: Database, asked: ParsedQuery, meaning: Meaning | None, filters: Filters, depth: int
) -> Candidates:
    """Find the candidates. The keywords nominate `depth` records, and so does the meaning."""
    terms, period = asked.terms, asked.period
    if meaning:
        meaning.begin(filters.project_id, depth)
    found = Candidates(weigh(db, terms, filters, max(COMMON, depth)), period=period)
    by_words = _best_by_words(found.words, depth)
    by_meaning = meaning.nearest(db, filters, depth) if meaning else []
    found.word_for_word, with_all = _by_several_words(db, found.words, asked.phrase, filters, depth)
    ids = [*by_words, *by_meaning, *found.word_for_word, *with_all]
    found.may_have_more = len(by_words) == depth
    if period:
        then = filters.within(*period)
        ids += _best_by_words(weigh(db, terms, then, COMMON), depth // 2)
        ids += meaning.nearest(db, then, depth) if meaning else []
    records = load_candidates(db, set(ids), filters)

    best = [*by_words[:BEST_WITH_NEIGHBOURS], *by_meaning[:BEST_WITH_NEIGHBOURS]]
    leaders = [records[i] for i in best if i in records]
    beside = {n for record in leaders for n in (record.before, record.after) if n}
    records |= load_candidates(db, beside - records.keys(), filters)

    found.records, ids = records, list(records)
    found.giving_reasons = complete(db, found.words, ids).holding(_REASONS)
    if meaning:
        found.similarities = meaning.similarities(db, ids)
        found.understanding = meaning.understanding if found.similarities else 0
    return found


def weigh(db: Database, terms: list[Term], filters: Filters, limit: int) -> list[Word]:
    size, passing = projects.size(db, filters.project_id), full_text.FilteredIndex(db, filters)
    words = []
    for term in terms:
        found = passing.newest_holding(term.match, limit)
        anywhere = full_text.count_holding(db, term.match)
        if not found and anywhere < full_text.WIDESPREAD and (start := as_prefix(term)):
            term, found = start, passing.newest_holding(start.match, limit)
            anywhere = full_text.count_holding(db, term.match)
        is_common, is_widespread = len(found) == limit, anywhere >= full_text.WIDESPREAD
        holders: float = len(found)
        if is_common:
            holders = max(holders, anywhere / projects.size(db, None) * size)
        rarity = math.log(1 + (max(size - holders, 0) + 0.5) / (holders + 0.5))
        if is_widespread:
            scores = estimated_prominence(found)
        else:
            scores = RecordSubset(db, [one.id for one in found]).prominence(term.match)
        was_said = is_common or any(one.kind != "tool" for one in found)
        words.append(Word(term, rarity, scores, is_common, is_widespread, was_said))
    return words


def complete(db: Database, words: list[Word], ids: list[int]) -> RecordSubset:
    """Give these records their true prominence, where that is missing or was guessed."""
    few = RecordSubset(db, ids)
    for word in words:
        if word.is_widespread:
            word.prominence |= few.prominence(word.term.match, is_widespread=True)
        elif word.is_common:
            older = RecordSubset(db, [one for one in ids if one not in word.prominence])
            word.prominence |= older.prominence(word.term.match)
    return few


def keyword_scores(words: list[Word]) -> dict[int, float]:
    scores: defaultdict[int, float] = defaultdict(float)
    for word in words:
        for record_id, prominence in word.prominence.items():
            scores[record_id] += word.rarity * prominence
    return scores


def _by_several_words(
    db: Database, words: list[Word], phrase: str | None, filters: Filters, limit: int
) -> tuple[set[int], set[int]]:
    """Return the newest records with the whole phrase, and those with all the common words."""
    passing = full_text.FilteredIndex(db, filters)

    @functools.cache
    def newest(match: str) -> list[int]:
        return [one.id for one in passing.newest_holding(match, limit)]

    def holding(match: str, needed: list[Word]) -> set[int]:
        # FTS5 walks the list of every word asked for. The rarest mostly leave few to check.
        rarest = _all_of(heapq.nlargest(RAREST, needed, key=lambda word: word.rarity))
        if rarest and len(newest(rarest)) < limit:
            return RecordSubset(db, newest(rarest)).holding(match)
        return set(newest(match))

    in_phrase = [word for word in words if word.term.word in (phrase or "").strip('"').split()]
    common = [word for word in words if word.is_common]
    return (
        holding(phrase, in_phrase) if phrase else set(),
        holding(_all_of(common), common) if len(common) > 1 else set(),
    )


def _all_of(words: list[Word]) -> str:
    return " AND ".join(f"({word.term.match})" for word in words)


def _best_by_words(words: list[Word], limit: int) -> list[int]:
    scores = keyword_scores(words)
    return heapq.nlargest(limit, scores, key=scores.__getitem__)
