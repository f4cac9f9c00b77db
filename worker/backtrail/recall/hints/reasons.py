"""The one sentence of an earlier reply that says why, if a prompt is about that very thing."""

import re
from dataclasses import dataclass

from backtrail.base.prose import sentences
from backtrail.model import Record
from backtrail.recall.hints.recipient import Recipient
from backtrail.search.agreement import stems
from backtrail.search.candidates import Word
from backtrail.store import records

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
            return (self.words >= 4 and self.share >= 0.3) or self.words >= 8
        return (self.words >= 5 and self.share >= 0.5) or (self.words >= 8 and self.share >= 0.18)


def best_reason(
    recipient: Recipient, prompt: str, words: list[Word], replies: list[Record]
) -> Reason | None:
    weights = {
        stem: w.rarity for w in words if w.term.role == "word" for stem in stems(w.term.word)
    }
    whole, found = sum(weights.values()) or 1, []
    for reply in filter(recipient.is_news, replies):
        for sentence in filter(_GIVES_A_REASON.search, sentences(reply.text)):
            shared = weights.keys() & stems(sentence)
            # The user may be quoting it.
            if not sentence.endswith("?") and sentence[:60] not in prompt:
                found.append(
                    Reason(
                        reply, sentence, len(shared), sum(map(weights.__getitem__, shared)) / whole
                    )
                )
    found.sort(key=lambda reason: reason.share, reverse=True)
    return next((reason for reason in found[:5] if _holds(recipient, prompt, reason)), None)


def _holds(recipient: Recipient, prompt: str, reason: Reason) -> bool:
    """Its turn's summary knows which files were changed, and whether that still stands."""
    summary = records.last_of_turn(recipient.db, reason.reply.turn_id or 0, "summary")
    names = [path.rpartition("/")[2] for path in summary.paths] if summary else []
    if not reason.is_clear(any(name in prompt for name in names)):
        return False
    return not summary or not recipient.checker.check(summary).freshness.warning
