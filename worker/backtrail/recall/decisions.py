"""Tells the decisions and notes that bear on a prompt or a file, whole or not at all."""

import math
import os
import time
from collections import Counter
from contextlib import suppress

from backtrail.base.git import GitFailed
from backtrail.base.words import CODE_NAME, stems_in
from backtrail.model import Record, estimate_tokens
from backtrail.recall.page import Page, short_page
from backtrail.recall.recipient import Recipient
from backtrail.recall.rendering import index_line, one_line, whole_line
from backtrail.repo.freshness import FreshnessChecker
from backtrail.repo.renames import moved_to
from backtrail.search.engine import Engine
from backtrail.search.evidence import Strength
from backtrail.search.requests import SearchRequest
from backtrail.search.small_talk import is_real
from backtrail.store import projects, record_files, record_lists, records
from backtrail.store.filters import Filters

MOST_TOKENS, MOST_TOLD, MOST_CONSIDERED = 800, 3, 30
ALLOWANCE = 2_400  # This many tokens may be told between two compactions.
FRESHNESS_SECONDS, RENAME_SECONDS = 0.15, 0.1

# A decision must be so relevant to be told. These were set on the replayed corpora.
BY_PROMPT_ALONE, WITH_A_FILE = 0.18, 0.07
SHORT_PROMPT, SMALL_FILE = 200, 2_500  # These count characters.

_relevances: dict[int, tuple[int, "Relevance"]] = {}  # These are by project.
_KINDS = (frozenset({"note", "lesson"}),)


class Relevance:
    """Measures how much two texts share of the words that are rare in a project."""

    def __init__(self, texts: list[str]) -> None:
        self._texts = len(texts)
        self._holders = Counter(stem for text in texts for stem in stems_in(text))

    def between(self, asked: str, decision: Record) -> float:
        """Return their cosine, from 0 to 1. One shared word alone is too little."""
        one, other = stems_in(asked[:1500]), stems_in(decision.content)
        if len(one & other) < 2:
            return 0
        return self._weight(one & other) / math.sqrt(self._weight(one) * self._weight(other))

    def _weight(self, stems: set[str]) -> float:
        return sum(math.log((self._texts + 20) / (self._holders[s] + 1)) ** 2 for s in stems)


def for_prompt(recipient: Recipient, prompt: Record, engine: Engine) -> Page | None:
    if prompt.role or not is_real(prompt.text):
        return None
    request = SearchRequest(query=prompt.text[:1000], limit=MOST_CONSIDERED)
    answer = engine.search(
        request, Filters(recipient.stored.project.id, labels=_KINDS), waits=False
    )

    def bears_on_it(record: Record) -> bool:
        if record.kind == "note":
            return _is_clear(answer.strengths.get(record.id))
        is_named = len(prompt.text) < SHORT_PROMPT and _shares_a_name(prompt.text, record)
        return is_named or _relevance(recipient).between(prompt.text, record) >= BY_PROMPT_ALONE

    found = records.get(recipient.db, [heading.id for heading in answer.results])
    return _page(recipient, "This may bear on the request:", list(filter(bears_on_it, found)))


def for_files(recipient: Recipient, call: Record) -> Page | None:
    """Return those of the first file in the call that has any to tell."""
    db, project_id = recipient.db, recipient.stored.project.id
    diffs = {diff.path: diff.text for diff in call.call.diffs} if call.call else {}
    for path in call.paths:
        is_first = not record_files.has_touched(db, call, path)
        paths = [path, *_former_paths(recipient, path)] if is_first else [path]
        tied = (
            record_files.about_files(db, project_id, paths, MOST_CONSIDERED)
            if is_first or path in diffs
            else []
        )
        found = _bearing_on(recipient, path, tied) if is_first and tied else []
        found += [
            one
            for one in tied
            if one not in found
            and one.kind == "lesson"
            and _shares_a_name(diffs.get(path, ""), one)
        ]
        if page := _page(recipient, f"About {one_line(path, 80)}:", found):
            return page
    return None


def _bearing_on(recipient: Recipient, path: str, tied: list[Record]) -> list[Record]:
    """Most work on a large file has nothing to do with a decision about it, so the task decides."""
    prompts = record_lists.of_session(recipient.db, recipient.stored.session_id, "prompt", 2)
    nearness = {
        one.id: max((_relevance(recipient).between(p.text, one) for p in prompts), default=0)
        for one in tied
    }
    is_small = len(recipient.stored.event.place.read(path) or "") <= SMALL_FILE
    found = (
        one for one in tied if one.kind == "note" or is_small or nearness[one.id] >= WITH_A_FILE
    )
    return sorted(found, key=lambda one: (one.kind != "note", -nearness[one.id]))


def _shares_a_name(text: str, decision: Record) -> bool:
    return not set(CODE_NAME.findall(decision.text)).isdisjoint(CODE_NAME.findall(text))


def _relevance(recipient: Recipient) -> Relevance:
    db, project_id = recipient.db, recipient.stored.project.id
    # Reading the talk again pays only once the project has grown by a good part.
    size = projects.size(db, project_id).bit_length()
    if _relevances.get(project_id, (None,))[0] != size:
        _relevances[project_id] = size, Relevance(record_lists.latest_talk(db, project_id))
    return _relevances[project_id][1]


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
