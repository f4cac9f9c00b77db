"""What clearly bears on a prompt, and what a subagent starts with."""

from backtrail.model import Record
from backtrail.recall.hints.reasons import best_reason
from backtrail.recall.hints.recipient import Recipient, blank, is_knowledge, listing
from backtrail.recall.page import Page
from backtrail.recall.rendering import one_line
from backtrail.search.engine import Engine
from backtrail.search.evidence import Strength
from backtrail.search.requests import SearchRequest
from backtrail.search.small_talk import is_real
from backtrail.store import records
from backtrail.store.filters import Filters

_KINDS = frozenset({"observation", "note", "reply", "lesson"})
_SECTION = "This may bear on the request:"


def prompt_hint(recipient: Recipient, prompt: Record, engine: Engine) -> Page | None:
    if prompt.role or not is_real(prompt.text):
        return None
    db, asked = recipient.db, prompt.text[:1000]
    filters = Filters(recipient.stored.project.id, labels=(_KINDS,))
    answer = engine.search(SearchRequest(query=asked, limit=20), filters, waits=False)
    matches = records.get(db, [heading.id for heading in answer.results])
    clear = [
        record
        for record in matches
        if record.kind != "reply"
        and (record.kind != "lesson" or record.type in ("decision", "fact"))  # or it is briefed
        and is_knowledge(record)
        and _is_clear(record, answer.strengths.get(record.id))
    ]
    if found := recipient.facts_among(clear):
        return listing(recipient.room, _SECTION, found)
    replies = [r for r in matches if r.kind == "reply" and not r.subagent and r.role != "plan"]
    if not (reason := best_reason(recipient, asked, replies)):
        return None
    page, reply = blank(recipient.room, _SECTION), reason.reply
    said = one_line(reason.sentence.removesuffix(":"), 330)
    page.add(
        _SECTION, f"{reply.citation} {reply.created_at:%Y-%m-%d} the agent said: {said}", [reply.id]
    )
    return page


def _is_clear(record: Record, strength: Strength | None) -> bool:
    if not strength:
        return False
    words, share, similarity = strength.words, strength.share, strength.similarity
    if record.made_by == "rules":  # a quotation, which was not written to be found
        return words >= 3 and share >= 0.6
    if similarity is None:
        return words >= 2 and (share >= 0.5 or (words >= 3 and share >= 0.35))
    by_both = words >= 2 and share >= 0.2 and share + similarity >= 1
    return by_both or (words >= 2 and share >= 0.6) or (words >= 1 and similarity >= 0.95)
