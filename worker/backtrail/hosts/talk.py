"""Makes the entries for what is said within a turn: narration, plans, refusals and answers."""

from __future__ import annotations

import re

from backtrail.base.prose import gist, sentences
from backtrail.base.text import TITLE_LENGTH, ends, headline
from backtrail.base.typed import ASKED, DECLINED, PLAN_OPENING
from backtrail.events.event import EventEntry

MESSAGE_LIMIT = 16_000
PLAN_LIMIT = 30_000
APPROVED, REJECTED, PROPOSED = "Plan (approved): ", "Plan (rejected): ", "Plan (proposed): "

# These sizes are in bytes, so that they suit scripts with few letters to a word as well.
_LONGEST_LEAD_IN = 100
_SHORTEST_NARRATION = 24
_LEAD_IN_ENDINGS = (":", "\uff1a", "…", "...")

_DECISION = re.compile(
    rf"(?s)(.+?)\n{re.escape(ASKED)}([^\n]*?)(?: The option said: [^\n]*)?\)(?:\n\n|$)"
)


def narration(text: str) -> EventEntry | None:
    """Return None if the text is hardly more than a lead-in to the next call."""
    said = sentences(text)
    # No space follows this full stop, so `sentences` does not split there.
    before, stop, last = said[-1].rpartition("。")
    if text.endswith(_LEAD_IN_ENDINGS) and len(last.encode()) <= _LONGEST_LEAD_IN:
        said[-1] = before + stop
    prose = " ".join(filter(None, said))
    has_code_or_table = "```" in text or "\n|" in text
    if len(prose.encode()) < _SHORTEST_NARRATION and not has_code_or_table:
        return None
    return EventEntry("reply", gist(prose or text, TITLE_LENGTH), text, role="narration")


def compaction(summary: str) -> EventEntry | None:
    text = summary.rpartition("<summary>")[2].replace("</summary>", "").strip()
    title = headline(f"Compaction summary: {text}")
    return EventEntry("reply", title, text, tool="compaction") if text else None


def plan(text: str, verdict: str) -> EventEntry:
    """The verdict is `APPROVED`, `REJECTED` or `PROPOSED`."""
    body = f"{verdict.rstrip()}\n\n{ends(text, PLAN_LIMIT)}"
    return EventEntry("reply", plan_title(text, verdict), body, role="plan")


def plan_title(text: str, verdict: str) -> str:
    text = text.removeprefix(PLAN_OPENING)
    heading = re.search(r"(?m)^#+ +(?:(?:\w+ )?[Pp]lan: +)?(.+)", text[:2000])
    return headline(verdict + (heading[1] if heading else gist(text)))


def refusal(reason: str, declined: EventEntry) -> EventEntry:
    what = declined.call.heading if declined.call else declined.title.replace(REJECTED, "the plan ")
    text = f"{reason}\n\n{DECLINED}{headline(what, 300)})"
    return EventEntry(
        "prompt", headline(text), text, origin="user", files=declined.files, role="refusal"
    )


def decision(choice: str, question: str, meaning: str = "") -> str:
    """`meaning` is how the agent described the option that was chosen."""
    asked = f"{question} The option said: {meaning}" if meaning else question
    return f"{choice}\n{ASKED}{' '.join(asked.split())})"


def decisions_in(answer: str) -> list[tuple[str, str]]:
    """Return each choice in an answer's text, with its question."""
    return [(" ".join(found[1].split()), found[2]) for found in _DECISION.finditer(answer)]


def answer(decisions: str) -> EventEntry:
    text = ends(decisions, MESSAGE_LIMIT)
    return EventEntry("prompt", headline(text), text, origin="user", role="answer")
