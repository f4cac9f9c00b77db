"""Scores candidates. docs/benchmarks.md shows what each weight is worth."""

from collections import defaultdict
from dataclasses import dataclass

from backtrail.model import VERBATIM_KINDS
from backtrail.search.candidates import Candidates
from backtrail.search.evidence import strength
from backtrail.store.candidates import Candidate

# Having a word at all counts for more than BM25 thinks, and having it often for less.
SATURATION = 0.75
# A message of this length has substance.
AMPLE_TOKENS = 200
# Work is often talked about in the days after it.
PERIOD_SLACK = 3 * 86_400
UNREVIEWED = 0.6
# A failed call with this share of the query's words is the error that was pasted. It need not have
# them all, because an error comes back with other numbers in it.
MOST_OF_AN_ERROR = 0.7
# A result with none of the words needs this similarity. A sentence may be answered in quite other
# words, so it gets faint likenesses too.
NEAR, FAINT = 0.36, 0.15


@dataclass(frozen=True)
class Weights:
    """How much each signal counts. Zero switches it off."""

    keywords: float = 0.6
    meaning: float = 0.4
    # A word that only the record's turn or neighbour holds counts for this share.
    neighbours: float = 0.4
    # Each record gains this share of the best score in its session.
    session: float = 0.4
    # BM25 favours "ok, thanks" for being short, and this works against that.
    substance: float = 0.15
    # A tool call loses this share of its score.
    tool_discount: float = 0.15
    # A record gains these shares if it names a cause, is a plan, lies in the time that the query
    # names, or holds all of the query as it was typed.
    reasons: float = 0.12
    plan: float = 0.2
    period: float = 1.0
    word_for_word: float = 0.5


WEIGHTS = Weights()


def rank(found: Candidates, is_sentence: bool, by_turn: bool) -> list[int]:
    """Return the records that have a word or are similar enough: best first, then newest.

    With `by_turn`, only one record of each turn is returned.
    """
    matches = _match_scores(found)
    best_of_session: defaultdict[int, float] = defaultdict(float)
    for record in found.records.values():
        session = _session(record)
        best_of_session[session] = max(best_of_session[session], matches[record.id])

    scores = {}
    for record_id in _relevant(found, FAINT if is_sentence else NEAR):
        record = found.records[record_id]
        nearby = WEIGHTS.session * best_of_session[_session(record)]
        scores[record_id] = (matches[record_id] + nearby) * _worth(record, found)
    if by_turn:
        scores = _one_of_each_turn(found, scores)
    return sorted(scores, key=lambda i: (scores[i], found.records[i].at, i), reverse=True)


def _match_scores(found: Candidates) -> dict[int, float]:
    """Score each record by how well its words and its meaning match the query."""
    by_words = _word_scores(found)
    best = max(by_words.values(), default=0) or 1
    scores = {}
    for record_id, score in by_words.items():
        words = score / best
        # A record without a vector is taken to mean what its words say.
        nearest = max(found.similarities.get(record_id, [words * 0.8]))
        meaning = max(nearest, 0) * found.understanding
        scores[record_id] = WEIGHTS.keywords * words + WEIGHTS.meaning * meaning
    return scores


def _word_scores(found: Candidates) -> dict[int, float]:
    records = found.records
    scores = dict.fromkeys(records, 0.0)
    for word in found.words:
        holders = word.prominence
        turns = {records[i].turn_id for i in holders.keys() & records.keys()} - {None}
        for record in records.values():
            if record.id in holders:
                scores[record.id] += word.rarity * holders[record.id] ** SATURATION
            elif record.turn_id in turns or record.before in holders or record.after in holders:
                scores[record.id] += word.rarity * WEIGHTS.neighbours
    return scores


def _relevant(found: Candidates, least_similarity: float) -> set[int]:
    """Return the records that may be shown at all. A quotation that any has is needed in all."""
    ids = {
        record_id
        for record_id, of_passages in found.similarities.items()
        if max(of_passages) * found.understanding >= least_similarity
    }
    for word in found.words:
        ids |= word.prominence.keys() & found.records.keys()
    for word in found.words:
        if word.term.role == "quotation" and (quoting := ids & word.prominence.keys()):
            ids = quoting
    return ids


def _worth(record: Candidate, found: Candidates) -> float:
    """Return the factor by which a record's score grows or shrinks for the sort that it is."""
    worth = 1.0 if record.approved else UNREVIEWED
    if record.kind in VERBATIM_KINDS:
        worth *= min(record.tokens / AMPLE_TOKENS, 1) ** WEIGHTS.substance
    if record.kind == "tool":
        worth *= 1 - WEIGHTS.tool_discount
    elif record.id in found.giving_reasons:
        worth *= 1 + WEIGHTS.reasons
    if record.id in found.word_for_word:
        worth *= 1 + WEIGHTS.word_for_word
    if record.is_plan:
        worth *= 1 + WEIGHTS.plan
    if found.period and found.period[0] <= record.at < found.period[1] + PERIOD_SLACK:
        worth *= 1 + WEIGHTS.period
    return worth


def _one_of_each_turn(found: Candidates, scores: dict[int, float]) -> dict[int, float]:
    """Choose a record to stand for each turn, and give it the turn's best score.

    That is the best record, unless another is the very text or error that was asked for.
    """

    def fitness(record_id: int) -> tuple[bool, float, int]:
        has_failed = found.records[record_id].failed
        is_the_error = has_failed and strength(record_id, found.words).share >= MOST_OF_AN_ERROR
        return is_the_error or record_id in found.word_for_word, scores[record_id], record_id

    turns = defaultdict(list)
    for record_id in scores:
        turns[found.records[record_id].turn_id or -record_id].append(record_id)
    return {max(ids, key=fitness): max(scores[i] for i in ids) for ids in turns.values()}


def _session(record: Candidate) -> int:
    """Return its session's id. A record with no session is a session of its own."""
    return record.session_id or -record.id
