"""Tells the decisions and notes that bear on a prompt or a file, whole or not at all."""

import os
import time
from contextlib import suppress

from backtrail.base.git import GitFailed
from backtrail.model import Record, estimate_tokens
from backtrail.recall.page import Page, short_page
from backtrail.recall.recipient import Recipient
from backtrail.recall.rendering import index_line, one_line, whole_line
from backtrail.repo.freshness import FreshnessChecker
from backtrail.repo.renames import moved_to
from backtrail.search import candidates
from backtrail.search.engine import Engine
from backtrail.search.evidence import Strength, strength
from backtrail.search.keywords import terms_of
from backtrail.search.requests import SearchRequest
from backtrail.search.small_talk import is_real
from backtrail.store import record_files, records
from backtrail.store.filters import Filters

MOST_TOKENS, MOST_TOLD, MOST_CONSIDERED = 800, 3, 20
ALLOWANCE = 2_400  # This many tokens may be told between two compactions.
FRESHNESS_SECONDS, RENAME_SECONDS = 0.15, 0.1

_KINDS = (frozenset({"note", "lesson"}),)


def for_prompt(recipient: Recipient, prompt: Record, engine: Engine) -> Page | None:
    if prompt.role or not is_real(prompt.text):
        return None
    request = SearchRequest(query=prompt.text[:1000], limit=MOST_CONSIDERED)
    answer = engine.search(
        request, Filters(recipient.stored.project.id, labels=_KINDS), waits=False
    )
    clear = [one.id for one in answer.results if _is_clear(answer.strengths.get(one.id))]
    return _page(recipient, "This may bear on the request:", records.get(recipient.db, clear))


def for_files(recipient: Recipient, call: Record) -> Page | None:
    """Return those of the first file in the call that is new to the agent and has any."""
    db, project_id = recipient.db, recipient.stored.project.id
    for path in (path for path in call.paths if not record_files.has_touched(db, call, path)):
        paths = [path, *_former_paths(recipient, path)]
        about = record_files.about_files(db, project_id, paths, MOST_CONSIDERED)
        section = f"About {one_line(path, 80)}:"
        if page := _page(recipient, section, _nearest_to_the_task(recipient, call, about)):
            return page
    return None


def _page(recipient: Recipient, section: str, found: list[Record]) -> Page | None:
    stored = recipient.stored
    found = [
        one for one in found if one.kind == "note" or one.type in ("decision", "fact") or one.files
    ]
    if not (found := [one for one in found if not one.when and recipient.is_news(one)]):
        return None
    spent = sum(told.tokens for told in recipient.told if told.reason in ("file", "prompt"))
    page = short_page(min(MOST_TOKENS, ALLOWANCE - spent), section)
    checker = FreshnessChecker(
        recipient.db, (stored.project.id, stored.event.place), FRESHNESS_SECONDS
    )
    for record in map(checker.check, found):
        # The user's own note still holds when its file has changed, and an agent's may not.
        outlasts_changes = record.origin == "user" and record.freshness.state == "changed"
        if len(page.ids) < MOST_TOLD and (outlasts_changes or not record.freshness.warning):
            is_too_long = estimate_tokens(line := whole_line(record)) > MOST_TOKENS - 60
            page.add(section, index_line(record) if is_too_long else line, [record.id])
    return page


def _is_clear(match: Strength | None) -> bool:
    if not match:
        return False
    words, share, similarity = match.words, match.share, match.similarity
    if similarity is None:
        return words >= 2 and (share >= 0.5 or (words >= 3 and share >= 0.35))
    by_both = words >= 2 and share >= 0.2 and share + similarity >= 1
    return by_both or (words >= 2 and share >= 0.6) or (words >= 1 and similarity >= 0.95)


def _nearest_to_the_task(recipient: Recipient, call: Record, found: list[Record]) -> list[Record]:
    """Put notes first, and then those that share most with the turn's prompt."""
    db = recipient.db
    if len(found) < 2 or not (prompt := records.last_of_turn(db, call.turn_id or 0, "prompt")):
        return found
    terms, filters = terms_of(prompt.text[:1000]), Filters(call.project_id)
    words = candidates.weigh(db, terms, filters, candidates.COMMON)
    candidates.complete(db, words, [record.id for record in found])
    return sorted(found, key=lambda one: (one.kind != "note", -strength(one.id, words).share))


def _former_paths(recipient: Recipient, path: str) -> list[str]:
    """Each answer of git's is kept, so a later call goes on where time ran out."""
    place, found = recipient.stored.event.place, []
    deadline = time.monotonic() + RENAME_SECONDS
    ending = os.path.splitext(path)[1]
    named = record_files.named_by_knowledge(recipient.db, recipient.stored.project.id, ending)
    with suppress(GitFailed):  # Then only today's path counts.
        for use, commit in named if place.in_git else ():
            is_missing = not os.path.exists(os.path.join(place.worktree, use.path))
            if is_missing and time.monotonic() < deadline and moved_to(place, use, commit) == path:
                found.append(use.path)
    return found
