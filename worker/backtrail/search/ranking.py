"""Scores candidates. docs/benchmarks.md shows what each signal is worth."""

import heapq
from collections import Counter, defaultdict
from dataclasses import dataclass

from backtrail.model import VERBATIM_KINDS
from backtrail.search.candidates import Candidates
from backtrail.store.record_lists import Placed

# Having a word at all counts for more than BM25 thinks, and having it often for less.
SATURATION = 0.75
AMPLE_TOKENS = 200
FADING_SECONDS = 180 * 86_400
# Work is often talked about in the days after it.
PERIOD_SLACK = 3 * 86_400


@dataclass(frozen=True)
class Weights:
    """Zero switches a signal off."""

    keywords: float = 0.6
    meaning: float = 0.4
    neighbours: float = 0.4  # of a word's worth, if only the record before or after has it
    question: float = 0.35  # of its score, passed to the record that follows it
    session: float = 0.4  # of its best score, added to each of its records
    variety: int = 2  # of the first five places, how many one session must leave to others
    link: float = 0.3  # of one of the five best scores, passed to the records linked with it
    period: float = 1.0
    substance: float = 0.15  # against "ok, thanks", which BM25 favours for being short
    use: float = 0.05  # for each of up to three times that an agent fetched or cited it
    fading: float = 0.3  # of a routine change that nobody has used, after half a year
    tool_discount: float = 0.1
    distilled: float = 0.2  # how far behind its source a record may be, and still go before it


WEIGHTS = Weights()


def rank(found: Candidates, least_similarity: float) -> list[int]:
    """The ids of those that have a word or are similar enough: best first, then newest."""
    weights, records = WEIGHTS, found.records
    own = _fused(found, weights)
    best: defaultdict[int, float] = defaultdict(float)
    for record in records.values():
        best[_session(record)] = max(best[_session(record)], own[record.id])
    linked: defaultdict[int, float] = defaultdict(float)
    leaders = heapq.nlargest(5, own, key=own.__getitem__)
    for leader, other in (pair for pair in found.links if pair[0] in leaders):
        linked[other] = max(linked[other], own[leader] * weights.link * (1 + weights.session))
    scores = {}
    for record in map(records.__getitem__, _relevant(found, least_similarity)):
        score = own[record.id] + linked[record.id] + weights.session * best[_session(record)]
        if record.before in records and records[record.before].asks:
            score += weights.question * own[record.before]
        if record.kind in VERBATIM_KINDS:
            score *= min(record.tokens / AMPLE_TOKENS, 1) ** weights.substance
        if found.period and found.period[0] <= record.at < found.period[1] + PERIOD_SLACK:
            score *= 1 + weights.period
        scores[record.id] = score * _standing(record, weights, found.now)
    unlifted = dict(scores)
    for citing, source in found.citations:
        if unlifted.get(citing, 0) > unlifted.get(source, 0) * (1 - weights.distilled) > 0:
            scores[citing] = max(scores[citing], unlifted[source] + 1e-6)
    order = sorted(scores, key=lambda i: (scores[i], records[i].at, i), reverse=True)
    return [*_varied([records[i] for i in order[:10]], 5 - weights.variety), *order[10:]]


def _standing(record: Placed, weights: Weights, now: float) -> float:
    if not record.approved:
        return 0.6
    if record.is_routine and not record.uses:
        return 1 - weights.fading * min(max(now - record.at, 0) / FADING_SECONDS, 1)
    return 1 + weights.use * min(record.uses, 3)


def _varied(best: list[Placed], most_of_a_session: int) -> list[int]:
    """The same records, but that one session does not fill the first five lines."""
    first: list[int] = []
    seen: Counter[int] = Counter()
    for record in best:
        seen[_session(record)] += 1
        if seen[_session(record)] <= most_of_a_session and len(first) < 5:
            first.append(record.id)
    chosen = {*first, *[record.id for record in best if record.id not in first][: 5 - len(first)]}
    return sorted((record.id for record in best), key=lambda record_id: record_id not in chosen)


def _relevant(found: Candidates, least_similarity: float) -> set[int]:
    ids = {
        i
        for i, value in found.similarities.items()
        if value * found.understanding >= least_similarity
    }
    for word in found.words:
        ids |= word.prominence.keys() & found.records.keys()
    for word in found.words:
        if word.term.role == "quotation" and (quoting := ids & word.prominence.keys()):
            ids = quoting
    return ids


def _fused(found: Candidates, weights: Weights) -> dict[int, float]:
    by_words = dict.fromkeys(found.records, 0.0)
    for word in found.words:
        holders = word.prominence
        for record in found.records.values():
            if record.id in holders:
                by_words[record.id] += word.rarity * holders[record.id] ** SATURATION
            elif record.before in holders or record.after in holders:
                by_words[record.id] += word.rarity * weights.neighbours
    top = max(by_words.values(), default=0) or 1
    fused = {}
    for record in found.records.values():
        words = by_words[record.id] / top
        # A record without a vector is taken to mean what its words say.
        meaning = max(found.similarities.get(record.id, words * 0.8), 0) * found.understanding
        discount = weights.tool_discount if record.kind == "tool" else 0
        fused[record.id] = (weights.keywords * words + weights.meaning * meaning) * (1 - discount)
    return fused


def _session(record: Placed) -> int:
    return record.session_id or -record.id
