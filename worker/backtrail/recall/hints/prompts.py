"""What clearly bears on a session's first real prompt, and what a subagent starts with."""

import re

from backtrail.model import Record
from backtrail.recall.hints.recipient import HINT_TOKENS, Recipient, blank, listing
from backtrail.recall.page import Page
from backtrail.recall.rendering import one_line, warnings
from backtrail.search.engine import Engine
from backtrail.search.evidence import Strength
from backtrail.search.keywords import terms_of, words_in
from backtrail.search.requests import SearchRequest
from backtrail.store import record_lists, records, turns
from backtrail.store.filters import Filters

PINNED_TOKENS = 500

_KINDS = frozenset({"observation", "summary", "note"})
_SMALL_TALK = re.compile(
    r"hi|hey|hello|good|morning|afternoon|evening|thanks?|please|ok|okay|yes|yeah|sure|fine|great"
    r"|go|ahead|continue|carry|keep|going|proceed|resume|lets?|get|start|started|work|back|left"
    r"|claude|today|ready|help|now|next|pick|stopped|last|time",
    re.I,
)


def is_real(prompt: str) -> bool:
    terms = [term for term in terms_of(prompt[:500], or_any=False) if term.role != "joined"]
    return words_in([term for term in terms if not _SMALL_TALK.fullmatch(term.word)]) >= 2


def prompt_hint(recipient: Recipient, prompt: Record, engine: Engine) -> Page | None:
    db, stored = recipient.db, recipient.stored
    first = record_lists.of_session(db, stored.session_id, "prompt", 10, oldest_first=True)
    if next((record.id for record in first if is_real(record.text)), None) != prompt.id:
        return None
    request = SearchRequest(query=prompt.text[:1000], limit=6)
    answer = engine.search(request, Filters(stored.project.id, labels=(_KINDS,)), waits=False)
    clear = [
        heading.id for heading in answer.results if _is_clear(answer.strengths.get(heading.id))
    ]
    found = recipient.facts_among(records.get(db, clear), 6)
    # A turn's summary adds little to what was observed in it.
    observed = {record.turn_id for record in found if record.kind == "observation"}
    found = [r for r in found if r.kind != "summary" or not r.turn_id or r.turn_id not in observed]
    return listing(recipient.room, "This may bear on the request:", found)


def _is_clear(strength: Strength | None) -> bool:
    if not strength:
        return False
    words, share, similarity = strength.words, strength.share, strength.similarity
    if similarity is None:
        return words >= 2 and (share >= 0.5 or (words >= 3 and share >= 0.35))
    by_both = words >= 2 and share >= 0.2 and share + similarity >= 1
    return by_both or (words >= 2 and share >= 0.6) or (words >= 1 and similarity >= 0.95)


def subagent_brief(recipient: Recipient) -> Page:
    db, stored = recipient.db, recipient.stored
    notes, brief = "Pinned notes:", f"Project {one_line(stored.project.name, 60)}:"
    page, budget = blank(PINNED_TOKENS + HINT_TOKENS, notes, brief), PINNED_TOKENS + HINT_TOKENS
    for note in filter(recipient.is_news, record_lists.pinned(db, stored.project.id)):
        said = warnings(recipient.checker.check(note)) + one_line(note.text, 600)
        line = f"{note.citation} {note.created_at:%Y-%m-%d} {said}"
        page.add(notes, line, [note.id], PINNED_TOKENS / budget)
    up_to = page.share_spent + (HINT_TOKENS - (0 if page.ids else 25)) / budget
    turn_id = stored.event.turn and turns.latest(db, stored.session_id, stored.event.turn)
    if turn_id and (prompt := records.last_of_turn(db, turn_id, "prompt")):
        page.add(
            brief,
            f"The user asked the main agent: {one_line(prompt.text, 200)}",
            [prompt.id],
            up_to,
        )
    for record in record_lists.standing(db, stored.project.id, limit=4):
        if (
            record.id not in {*page.ids, *recipient.known}
            and not recipient.checker.check(record).freshness.warning
        ):
            line = (
                f"{record.citation} {record.created_at:%Y-%m-%d} {record.type}: {warnings(record)}"
            )
            page.add(brief, line + one_line(record.title, 100), [record.id], up_to)
    return page
