"""Scores candidates. docs/benchmarks.md shows what each signal is worth."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from backtrail.model import VERBATIM_KINDS
from backtrail.search.candidates import Candidates
from backtrail.search.evidence import strength
from backtrail.store.placing import Placed

# Having a word at all counts for more than BM25 thinks, and having it often for less.
SATURATION = 0.75
AMPLE_TOKENS = 200
# Work is often talked about in the days after it.
PERIOD_SLACK = 3 * 86_400
UNREVIEWED = 0.6
# Of a query's words. An error comes back with other numbers in it.
MOST_OF_AN_ERROR = 0.7
# The least similarity of a result that has none of the words. A sentence may be answered in quite
# other words, so it gets faint likenesses too.
NEAR, FAINT = 0.36, 0.15


@dataclass(frozen=True)
class Weights:
    """Zero switches a signal off."""

    keywords: float = 0.6
    meaning: float = 0.4
    opening: float = 0.7  # of the meaning, which is the first passage's and not the nearest one's
    neighbours: float = 0.4  # of a word's worth, if only its turn or a record beside it has it
    request: float = 0.3  # of its score, passed to its turn's conclusion
    question: float = 0.5  # of a short one's score, passed to what opens the next turn
    session: float = 0.4  # of its best score, added to each of its records
    variety: int = 2  # of the first five places, how many one session must leave to others
    link: float = 0.3  # of one of the five best scores, passed to the records linked with it
    period: float = 1.0
    word_for_word: float = 0.5  # for holding all of the query as it was typed
    substance: float = 0.15  # against "ok, thanks", which BM25 favours for being short
    brevity: float = 0.03  # against long texts, in which some passage matches by chance
    reasons: float = 0.12  # for naming a cause
    plan: float = 0.2
    step_discount: float = 0.15  # for what is said between a request and its conclusion
    tool_discount: float = 0.15
    quoting_discount: float = 0.1  # in choosing a turn's line, for what rules made of its start
    distilled: float = 0.2  # how far behind its source a record may be, and still go before it


WEIGHTS = Weights()


def rank(found: Candidates, is_sentence: bool, by_turn: bool) -> list[int]:
    """Those that have a word or are similar enough: best first, then newest.

    With `by_turn`, only the best of each turn.
    """
    weights, records = WEIGHTS, found.records
    matching = _with_their_surroundings(found, _fused(found, weights), weights)
    scores = {
        i: matching[i] * _worth(records[i], found, weights)
        for i in _relevant(found, FAINT if is_sentence else NEAR)
    }
    unlifted = dict(scores)
    for citing, source in found.citations:
        is_near = unlifted.get(citing, 0) > unlifted.get(source, 0) * (1 - weights.distilled) > 0
        if is_near and (records[source].kind == "tool" or not records[citing].only_quotes):
            scores[citing] = max(scores[citing], unlifted[source] + 1e-6)
    if by_turn:
        scores = _one_of_each_turn(found, scores, weights)
    order = sorted(scores, key=lambda i: (scores[i], records[i].at, i), reverse=True)
    return [*_varied([records[i] for i in order[:10]], 5 - weights.variety), *order[10:]]


def _with_their_surroundings(
    found: Candidates, own: dict[int, float], weights: Weights
) -> dict[int, float]:
    """People recall the symptom, which opens a turn, and want the answer, which ends it."""
    records = found.records
    of_session = _best(found, own, _session)
    asked = _best(found, {i: own[i] for i in own if records[i].is_request}, _turn)
    scores = {}
    for record in records.values():
        answering = weights.request * asked[_turn(record)] if record.is_conclusion else 0
        before = records.get(record.before or 0)
        if before and before.is_short_question and _turn(before) != _turn(record):
            answering = max(answering, weights.question * own[before.id])
        nearby = weights.session * of_session[_session(record)]
        scores[record.id] = own[record.id] + nearby + answering
    leaders = heapq.nlargest(5, own, key=own.__getitem__)
    linked: defaultdict[int, float] = defaultdict(float)
    for leader, other in (pair for pair in found.links if pair[0] in leaders):
        linked[other] = max(linked[other], own[leader] * weights.link * (1 + weights.session))
    return {i: score + linked[i] for i, score in scores.items()}


def _worth(record: Placed, found: Candidates, weights: Weights) -> float:
    """A factor, for what it is and not for what it matches."""
    worth = 1.0 if record.approved else UNREVIEWED
    if record.kind in VERBATIM_KINDS:
        size = record.tokens / AMPLE_TOKENS
        worth *= size ** (weights.substance if size < 1 else -weights.brevity)
    if record.kind == "tool":
        worth *= 1 - weights.tool_discount
    elif record.id in found.giving_reasons:
        worth *= 1 + weights.reasons
    if record.id in found.word_for_word:
        worth *= 1 + weights.word_for_word
    if record.is_plan:
        worth *= 1 + weights.plan
    elif record.kind == "reply" and not record.is_conclusion:
        worth *= 1 - weights.step_discount
    if found.period and found.period[0] <= record.at < found.period[1] + PERIOD_SLACK:
        worth *= 1 + weights.period
    return worth


def _one_of_each_turn(
    found: Candidates, scores: dict[int, float], weights: Weights
) -> dict[int, float]:
    """A turn scores as its best record, and the talk itself is shown rather than a part of it."""

    def as_a_line(record: Placed) -> tuple[bool, float, int]:
        is_the_error = record.failed and strength(record.id, found.words).share >= MOST_OF_AN_ERROR
        score = scores[record.id] * (1 - weights.quoting_discount * record.only_quotes)
        return is_the_error or record.id in found.word_for_word, score, record.id

    worst_first = sorted(map(found.records.__getitem__, scores), key=as_a_line)
    lines, best = {_turn(one): one.id for one in worst_first}, _best(found, scores, _turn)
    return {record_id: best[turn] for turn, record_id in lines.items()}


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
        for i, values in found.similarities.items()
        if max(values) * found.understanding >= least_similarity
    }
    for word in found.words:
        ids |= word.prominence.keys() & found.records.keys()
    for word in found.words:
        if word.term.role == "quotation" and (quoting := ids & word.prominence.keys()):
            ids = quoting
    return ids


def _fused(found: Candidates, weights: Weights) -> dict[int, float]:
    records = found.records
    by_words = dict.fromkeys(records, 0.0)
    for word in found.words:
        holders = word.prominence
        turns = {records[i].turn_id for i in holders.keys() & records.keys()} - {None}
        for record in records.values():
            if record.id in holders:
                by_words[record.id] += word.rarity * holders[record.id] ** SATURATION
            elif record.turn_id in turns or record.before in holders or record.after in holders:
                by_words[record.id] += word.rarity * weights.neighbours
    top = max(by_words.values(), default=0) or 1
    fused = {}
    for record_id, by_word in by_words.items():
        words = by_word / top
        # A record without a vector is taken to mean what its words say.
        of_passages = found.similarities.get(record_id, [words * 0.8])
        meaning = (1 - weights.opening) * max(of_passages) + weights.opening * of_passages[0]
        meaning = max(meaning, 0) * found.understanding
        fused[record_id] = weights.keywords * words + weights.meaning * meaning
    return fused


def _best(
    found: Candidates, scores: dict[int, float], group: Callable[[Placed], int]
) -> defaultdict[int, float]:
    best: defaultdict[int, float] = defaultdict(float)
    for record_id, score in scores.items():
        key = group(found.records[record_id])
        best[key] = max(best[key], score)
    return best


def _turn(record: Placed) -> int:
    return record.turn_id or -record.id


def _session(record: Placed) -> int:
    return record.session_id or -record.id
