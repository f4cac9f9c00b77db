"""Quotes a session's goal and the user's corrections, which a compaction may have lost."""

import re

from backtrail.base.text import ends
from backtrail.base.typed import PLAN_OPENING
from backtrail.model import Record
from backtrail.recall.page import Page
from backtrail.recall.rendering import one_line
from backtrail.search.small_talk import is_real
from backtrail.store import lessons, record_lists
from backtrail.store.connection import Database

OWN_WORDS = "What the user said, oldest first:"
MOST_PROMPTS = 2_000

# This only decides which messages are quoted first when not all of them fit.
_OFTEN_CORRECTS = re.compile(
    r"(?i)^(?:no|not|stop|wait|actually|wrong|instead)\b"
    r"|\b(?:always|never|don't|do not|must|instead of|rather than|from now on|make sure|I said)\b"
)


def add_own_words(db: Database, page: Page, session_id: int, up_to: float) -> None:
    """The first and the latest request come first, then corrections, then the rest by newness."""
    room = int((up_to - page.share_spent) / page.share_of(1)) * 4  # This counts bytes.

    def quote(prompt: Record, most_bytes: int) -> None:
        if prompt.id not in page.ids and page.share_spent < up_to - page.share_of(8):
            # Both ends are kept, since a long paste often has its question last.
            said = _as_said(prompt)
            length = most_bytes * len(said) // max(len(said.encode()), 1) * 4 // 5
            line = f"{prompt.citation}: {one_line(ends(said, length), most_bytes)}"
            page.add(OWN_WORDS, line, [prompt.id], up_to, place=prompt.at)

    def of_the_user(prompts: list[Record]) -> list[Record]:
        return [p for p in prompts if p.origin == "user" or p.text.startswith(PLAN_OPENING)]

    first = of_the_user(record_lists.of_session(db, session_id, "prompt", 10, oldest_first=True))
    prompts = of_the_user(record_lists.of_session(db, session_id, "prompt", MOST_PROMPTS))[::-1]
    for some in (first, prompts):
        for prompt in filter(None, [next((p for p in some if is_real(p.text)), None), *some[:1]]):
            quote(prompt, max(room // 4, 200) if is_real(prompt.text) else 200)
    for said in record_lists.refusals_and_answers(db, session_id, 20):
        quote(said, 400)
    taught = {i for lesson in lessons.citing(db, [p.id for p in prompts]) for i in lesson.sources}
    for prompt in prompts:
        if prompt.id in taught or _OFTEN_CORRECTS.search(prompt.text[:2000]):
            quote(prompt, 500)
    for prompt in (one for one in prompts[:60] if is_real(one.text)):
        quote(prompt, 300)


def _as_said(prompt: Record) -> str:
    """Return what the user typed. A plan, or a paste that came alone, is named as such."""
    if prompt.role:  # A refusal or an answer makes no sense without what it is about.
        return prompt.text
    if prompt.text.startswith(PLAN_OPENING):
        return f"(a plan that they approved) {prompt.text}"
    return prompt.quotable if prompt.typed else f"(pasted) {prompt.text}"
