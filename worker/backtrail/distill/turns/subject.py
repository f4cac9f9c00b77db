"""What a turn was about, in words that need no conversation around them."""

import re

from backtrail.base.prose import sentences
from backtrail.base.system.paths import is_outside
from backtrail.base.text import headline
from backtrail.base.typed import PLAN_OPENING
from backtrail.distill.turns.work import Work
from backtrail.model import Record
from backtrail.search.small_talk import is_real, telling_words

_COMMIT = re.compile(r"(?m)^\[[^\]\n]* [0-9a-f]{7,}\] (.+)")
_ELSEWHERE = re.compile(r"\bgit (?:init|clone)\b|\bmktemp\b")
_PLAN_TITLE = re.compile(r"(?m)^# +(?:(?:Implementation )?Plan: *)?(.+)")
_OFFER = re.compile(
    r"(?i)(?:(?:would|do) you (?:like|want) me to|want me to|(?:should|shall) I) (.+)\?"
)
_AGREEING = re.compile(r"(?i)(?:yes|yeah|yep|ok|okay|sure|go|do|please|sounds)\b")
_NO_NEWS = re.compile(
    r"(?i)^(?:all |both |the )?(?:\d+ )?(?:\w+ )?(?:tests?|checks?|lint\w*|build)\b"
    r".*\b(?:pass|clean|succe)"
    r"|^(?:here|let me|you're|good|great|summary|based on|done\W*$)|:$|\?$"
)


def subject_of(work: Work) -> str:
    """Empty if there is none, as for "thanks"."""
    prompt = work.prompt.text if work.prompt else ""
    plans = [record.text for record in work.turn if record.role == "plan"]
    if prompt.startswith(PLAN_OPENING):
        plans.append(prompt)
    if titles := [found[1] for found in map(_PLAN_TITLE.search, plans) if found]:
        return headline(titles[-1], 300)
    if work.prompt and work.prompt.origin == "outside":
        prompt = ""  # a later session would take it for the user's request
    if is_real(prompt):
        return headline(prompt, 300)
    found = (*commits_in(work)[-1:], _agreed_to(work, prompt), _outcome(work))
    return headline(next(filter(None, found), prompt if telling_words(prompt) else ""), 300)


def commit_in(record: Record) -> str:
    """Its subject, unless it was made in another repository, such as one for a test."""
    call = record.call
    if not call or is_outside(call.folder) or _ELSEWHERE.search(call.command):
        return ""
    found = _COMMIT.search(call.output) if re.search(r"\bgit\b", call.command) else None
    return found[1] if found else ""


def commits_in(work: Work) -> list[str]:
    return [f"Committed: {subject}" for subject in map(commit_in, work.turn) if subject]


def _agreed_to(work: Work, prompt: str) -> str:
    if not work.earlier_reply or not _AGREEING.match(prompt):
        return ""
    offer = _OFFER.fullmatch(sentences(work.earlier_reply.text)[-1])
    is_clear = (
        offer and is_real(offer[1]) and not re.search(r"\b(?:or|this|these|that)\b", offer[1])
    )
    return offer[1][0].upper() + offer[1][1:] if offer and is_clear else ""


def _outcome(work: Work) -> str:
    said = sentences(work.reply.text[:2000]) if work.reply and not work.reply.failed else []
    return next((s for s in said if telling_words(s) >= 3 and not _NO_NEWS.search(s)), "")
