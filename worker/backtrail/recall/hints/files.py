"""A decision or a trap that concerns the file at hand."""

import os
import time
from contextlib import suppress

from backtrail.activity.hunks import Hunk, hunks_of
from backtrail.base.git import GitFailed
from backtrail.model import Record
from backtrail.recall.hints.recipient import Recipient, is_knowledge, listing
from backtrail.recall.page import Page
from backtrail.recall.rendering import one_line
from backtrail.repo.renames import moved_to
from backtrail.search import candidates
from backtrail.search.evidence import strength
from backtrail.search.keywords import terms_of
from backtrail.store import record_files, records
from backtrail.store.filters import Filters

MOST_CONSIDERED = 12
RENAME_SECONDS = 0.1
SHORTEST_LINE = 25  # that is unlikely to be written twice by chance


def file_hint(recipient: Recipient, call: Record) -> Page | None:
    db, project_id = recipient.db, recipient.stored.project.id
    hunks = list(hunks_of(call))
    for path in call.paths:
        is_first = not record_files.has_touched(db, call, path)
        if not (is_first or hunks):
            continue
        paths = [path, *_former_paths(recipient, path)]
        about = record_files.about_files(db, project_id, paths, MOST_CONSIDERED)
        news = [record for record in about if is_knowledge(record) and recipient.is_news(record)]
        if undone := [record for record in news if hunks and _undoes(recipient, hunks, record)]:
            return listing(recipient.room, "This edit brings back what was replaced here:", undone)
        wanted = _wanted(recipient, call, news) if is_first else []
        if facts := recipient.facts_among(wanted):
            return listing(recipient.room, f"About {one_line(path, 80)}:", facts)
    return None


def _wanted(recipient: Recipient, call: Record, found: list[Record]) -> list[Record]:
    """What was written down for the file always; how a fault was mended, if the task is near it."""
    standing = [record for record in found if _is_standing(record)]
    prompt = records.last_of_turn(recipient.db, call.turn_id or 0, "prompt")
    if not prompt or len(standing) == len(found):
        return standing
    filters = Filters(call.project_id)
    words = candidates.weigh(recipient.db, terms_of(prompt.text[:1000]), filters, candidates.COMMON)
    candidates.complete(recipient.db, words, [record.id for record in found])
    matches = {record.id: strength(record.id, words) for record in found if record not in standing}
    return standing + [
        record
        for record in found
        if (match := matches.get(record.id)) and match.words >= 3 and match.share >= 0.25
    ]


def _is_standing(record: Record) -> bool:
    return record.kind in ("note", "lesson") or record.type not in ("bugfix", "discovery")


def _undoes(recipient: Recipient, hunks: list[Hunk], record: Record) -> bool:
    def lines(some: list[list[str]]) -> set[str]:
        return {line for side in some for line in side if len(line) >= SHORTEST_LINE}

    old = [hunk for edit in records.get(recipient.db, record.sources) for hunk in hunks_of(edit)]
    written, replaced = lines([h.added for h in old]), lines([h.removed for h in old])
    taken, put = lines([h.removed for h in hunks]), lines([h.added for h in hunks])
    return bool((taken - put) & (written - replaced) and (put - taken) & (replaced - written))


def _former_paths(recipient: Recipient, path: str) -> list[str]:
    """Each answer of git's is kept, so a later call goes on where time ran out."""
    place, found = recipient.stored.event.place, []
    deadline = time.monotonic() + RENAME_SECONDS
    ending = os.path.splitext(path)[1]
    named = record_files.named_by_knowledge(recipient.db, recipient.stored.project.id, ending)
    with suppress(GitFailed):  # the hint goes by the path of today alone
        for use, commit in named if place.in_git else ():
            is_missing = not os.path.exists(os.path.join(place.worktree, use.path))
            if is_missing and time.monotonic() < deadline and moved_to(place, use, commit) == path:
                found.append(use.path)
    return found
