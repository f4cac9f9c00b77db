"""What is said within a turn, as entries: narration, plans, refusals and answers."""

from __future__ import annotations

import re

from backtrail.base.prose import gist, sentences
from backtrail.base.text import TITLE_LENGTH, ends, headline
from backtrail.base.typed import ASKED, DECLINED, PLAN_OPENING
from backtrail.events.event import Entry

MESSAGE_LIMIT = 16_000
PLAN_LIMIT = 30_000
APPROVED, REJECTED = "Plan (approved): ", "Plan (rejected): "

_ANNOUNCES = re.compile(
    r"(?i)(?:\w+,? ){0,3}?(?:let me|let's|I'll|I will|I'm going to|I need to)\b"
    r"|(?:now|next|then|first|finally),? (?!I (?:see|understand)|it |they |there ).*:$"
    r"|now (?:update|add|run|fix|remove|check|create)\b"
    r"|(?:checking|reading|running|looking|searching|updating)\b.*(?::|…|\.\.\.)$"
)
_GIVES_A_REASON = re.compile(
    r"(?i)\b(?:because|since|instead|rather than|so that|which|but|caus\w+)\b| [-\u2013—] "
)
_DECISION = re.compile(
    rf"(?s)(.+?)\n{re.escape(ASKED)}([^\n]*?)(?: The option said: [^\n]*)?\)(?:\n\n|$)"
)
_LONG_SENTENCE = 140
# In bytes, so that a script with few letters to a word is not held to more.
_SHORTEST_FINDING = 24


def narration(text: str) -> Entry | None:
    """None if it only says what the next call does."""
    findings = " ".join(filter(_says_something, sentences(text)))
    if len(findings.encode()) < _SHORTEST_FINDING and "```" not in text and "\n|" not in text:
        return None
    return Entry("reply", gist(findings or text, TITLE_LENGTH), text, role="narration")


def plan(text: str, opening: str) -> Entry:
    """`opening` holds the verdict."""
    title = plan_title(text, opening)
    return Entry("reply", title, f"{opening.rstrip()}\n\n{ends(text, PLAN_LIMIT)}", role="plan")


def plan_title(text: str, opening: str) -> str:
    text = text.removeprefix(PLAN_OPENING)
    heading = re.search(r"(?m)^#+ +(?:(?:\w+ )?[Pp]lan: +)?(.+)", text[:2000])
    return headline(opening + (heading[1] if heading else gist(text)))


def refusal(reason: str, declined: Entry) -> Entry:
    what = declined.call.heading if declined.call else declined.title.replace(REJECTED, "the plan ")
    text = f"{reason}\n\n{DECLINED}{headline(what, 300)})"
    return Entry(
        "prompt", headline(text), text, origin="user", files=declined.files, role="refusal"
    )


def decision(choice: str, question: str, meaning: str = "") -> str:
    """`meaning` is how the agent described the option that was chosen."""
    asked = f"{question} The option said: {meaning}" if meaning else question
    return f"{choice}\n{ASKED}{' '.join(asked.split())})"


def decisions_in(answer: str) -> list[tuple[str, str]]:
    """Each choice with its question."""
    return [(" ".join(found[1].split()), found[2]) for found in _DECISION.finditer(answer)]


def answer(decisions: str) -> Entry:
    text = ends(decisions, MESSAGE_LIMIT)
    return Entry("prompt", headline(text), text, origin="user", role="answer")


def _says_something(sentence: str) -> bool:
    is_weighty = len(sentence) > _LONG_SENTENCE or _GIVES_A_REASON.search(sentence)
    return bool(is_weighty) or not _ANNOUNCES.match(sentence)
