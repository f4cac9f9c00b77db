"""Gathers the records that might answer a query, with all that ranking needs to know of them."""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass, field

from backtrail.search.keywords import Term, by_its_start
from backtrail.search.vectors.meaning import Meaning
from backtrail.store import full_text, placing, projects, record_links, record_sources
from backtrail.store.connection import Database
from backtrail.store.filters import Filters
from backtrail.store.placing import Placed

# A word in more records than this nominates only its newest, which keeps the time nearly flat as a
# store grows. It still counts for every record that another word, or the meaning, nominates.
COMMON = 400
BEST_WITH_NEIGHBOURS = 12
_REASONS = 'because OR cause OR reason OR instead OR "the issue" OR "the problem" OR "the fix"'


@dataclass(frozen=True)
class Asked:
    terms: list[Term]
    phrase: str | None  # all of the query, word for word
    period: tuple[float, float] | None


@dataclass
class Word:
    term: Term
    rarity: float
    prominence: dict[int, float]
    is_common: bool
    was_said: bool  # and not only read or printed


@dataclass
class Candidates:
    words: list[Word]
    records: dict[int, Placed] = field(default_factory=dict)
    similarities: dict[int, list[float]] = field(default_factory=dict)  # of each one's passages
    understanding: float = 0  # how far the similarities can be trusted; 0 without vectors
    citations: list[tuple[int, int]] = field(default_factory=list)
    links: list[tuple[int, int]] = field(default_factory=list)
    giving_reasons: set[int] = field(default_factory=set)
    word_for_word: set[int] = field(default_factory=set)
    period: tuple[float, float] | None = None
    may_have_more: bool = False


def gather(
    db: Database, asked: Asked, meaning: Meaning | None, filters: Filters, depth: int
) -> Candidates:
    """`depth` is how many records the keywords nominate, and how many the meaning does."""
    terms, period = asked.terms, asked.period
    if meaning:
        meaning.begin(filters.project_id, depth)
    found = Candidates(weigh(db, terms, filters, max(COMMON, depth)), period=period)
    by_words = _best_by_words(found.words, depth)
    by_meaning = meaning.nearest(db, filters, depth) if meaning else []
    if asked.phrase:
        found.word_for_word = set(full_text.newest_ids(db, asked.phrase, filters, depth))
    ids = [*by_words, *by_meaning, *found.word_for_word]
    found.may_have_more = len(by_words) == depth
    if len(common := [f"({word.term.match})" for word in found.words if word.is_common]) > 1:
        ids += full_text.newest_ids(db, " AND ".join(common), filters, depth)
    if period:
        then = filters.within(*period)
        ids += _best_by_words(weigh(db, terms, then, COMMON), depth // 2)
        ids += meaning.nearest(db, then, depth) if meaning else []
    records = {record.id: record for record in placing.placed(db, list(set(ids)), filters)}

    best = [*by_words[:BEST_WITH_NEIGHBOURS], *by_meaning[:BEST_WITH_NEIGHBOURS]]
    leaders = [records[i] for i in best if i in records]
    beside = {n for record in leaders for n in (record.before, record.after) if n}
    beside.update(placing.main_talk(db, {record.turn_id for record in leaders if record.turn_id}))
    found.links = record_links.linked(db, list(set(best)))
    beside |= {linked for _, linked in found.links}
    records |= {r.id: r for r in placing.placed(db, list(beside - records.keys()), filters)}

    found.records, ids = records, list(records)
    complete(db, found.words, ids)
    found.giving_reasons = full_text.holding_among(db, _REASONS, ids)
    found.citations = record_sources.citations(db, ids)
    if meaning:
        found.similarities = meaning.similarities(db, ids)
        found.understanding = meaning.understanding if found.similarities else 0
    return found


def weigh(db: Database, terms: list[Term], filters: Filters, limit: int) -> list[Word]:
    size = projects.size(db, filters.project_id)
    words = []
    for term in terms:
        matches = full_text.newest_holding(db, term.match, filters, limit)
        if not matches.prominence and (start := by_its_start(term)):
            term, matches = start, full_text.newest_holding(db, start.match, filters, limit)
        holders: float = len(matches.prominence)
        if not matches.are_all:
            share = full_text.count_holding(db, term.match) / projects.size(db, None)
            holders = max(holders, share * size)
        rarity = math.log(1 + (max(size - holders, 0) + 0.5) / (holders + 0.5))
        is_common, was_said = not matches.are_all, not matches.are_only_calls
        words.append(Word(term, rarity, matches.prominence, is_common, was_said))
    return words


def complete(db: Database, words: list[Word], ids: list[int]) -> None:
    """Look up the common words in those of the records that are older than their nominees."""
    for word in words:
        if word.is_common:
            oldest = min(word.prominence)
            older = [record_id for record_id in ids if record_id < oldest]
            word.prominence |= full_text.prominence_among(db, word.term.match, older)


def keyword_scores(words: list[Word]) -> dict[int, float]:
    scores: defaultdict[int, float] = defaultdict(float)
    for word in words:
        for record_id, prominence in word.prominence.items():
            scores[record_id] += word.rarity * prominence
    return scores


def _best_by_words(words: list[Word], limit: int) -> list[int]:
    scores = keyword_scores(words)
    return heapq.nlargest(limit, scores, key=scores.__getitem__)
