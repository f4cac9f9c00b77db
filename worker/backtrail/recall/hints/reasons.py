"""The one sentence of an earlier reply that says why, if a prompt is about that very thing."""

import re
from dataclasses import dataclass

from backtrail.base.prose import sentences
from backtrail.model import Record
from backtrail.recall.hints.recipient import Recipient
from backtrail.search.agreement import stems
from backtrail.search.candidates import COMMON, weigh
from backtrail.search.keywords import terms_of
from backtrail.store import record_files, records
from backtrail.store.filters import Filters

FEWEST_WORDS = 4

_GIVES_A_REASON = re.compile(
    r"(?i)\b(?:because|root cause|the (?:issue|problem|bug|reason) (?:is|was)|caused by|^problem"
    r"|instead of|rather than|intentional|by design|deliberate|fixed|decided|to avoid|to prevent"
    r"|so that|does(?:n't| not) (?:\w+ly )?(?:support|respect|work|use))"
)


@dataclass(frozen=True)
class Reason:
    reply: Record
    sentence: str
    words: int  # of the prompt's
    share: float  # of their weight

    def is_clear(self, names_its_file: bool) -> bool:
        """A long prompt never has most of its words in one sentence."""
        if names_its_file:
            return self.share >= 0.3 or self.words >= 8
        return (self.words >= 5 and self.share >= 0.5) or (self.words >= 8 and self.share >= 0.18)


def best_reason(recipient: Recipient, prompt: str, replies: list[Record]) -> Reason | None:
    terms = [term for term in terms_of(prompt) if term.role == "word"]
    asked = {stem for term in terms for stem in stems(term.word)}
    near = [
        (reply, sentence, shared)
        for reply in filter(recipient.is_news, replies)
        for sentence in filter(_GIVES_A_REASON.search, sentences(reply.text))
        if len(shared := asked.intersection(stems(sentence))) >= FEWEST_WORDS
        and not sentence.endswith("?")
        and sentence[:60] not in prompt  # the user may be quoting it
    ]
    if not near:
        return None
    words = weigh(recipient.db, terms, Filters(recipient.stored.project.id), COMMON)
    weights = {stem: word.rarity for word in words for stem in stems(word.term.word)}
    found = [
        Reason(
            reply, sentence, len(shared), sum(weights[s] for s in shared) / sum(weights.values())
        )
        for reply, sentence, shared in near
    ]
    found.sort(key=lambda reason: reason.share, reverse=True)
    return next((reason for reason in found[:5] if _holds(recipient, prompt, reason)), None)


def _holds(recipient: Recipient, prompt: str, reason: Reason) -> bool:
    """Its turn's summary knows which files were changed, and whether that still stands."""
    summary = records.last_of_turn(recipient.db, reason.reply.turn_id or 0, "summary")
    names = [path.rpartition("/")[2] for path in summary.paths] if summary else []
    if not reason.is_clear(any(name in prompt for name in names)):
        return False
    # What a turn only found, its session may have gone on to mend.
    if not names and record_files.changed_files(recipient.db, reason.reply.session_id or 0):
        return False
    return not summary or not recipient.checker.check(summary).freshness.warning
