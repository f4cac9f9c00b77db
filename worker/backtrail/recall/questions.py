"""Questions about the work as a whole. No record has their words; lessons and threads answer."""

import re

from backtrail.model import Record
from backtrail.recall.known import Known
from backtrail.search.engine import ANY_WORK
from backtrail.search.keywords import terms_of
from backtrail.search.periods import time_in
from backtrail.store import threads
from backtrail.store.filters import Filters

MOST_THREADS = 500

# A query is such a question only if it has no other words than these.
_FILLER = r"still|here|project|repo\w*|currently|right|now|things?|stuff|list|show|tell|work\w*"
_UNFINISHED = (
    r"unfinished|open|left|remain\w*|pending|outstanding|todos?|incomplete|progress|loose",
    r"tasks?|items?|threads?|ends|needs?|done|finish",
)
_WISHES = (
    r"preferences?|prefer|conventions?|instructions?|rules|habits|telling|asking|saying|repeat\w*"
    r"|remind\w*|correct\w*",
    r"keeps?|always|often|agent|claude|user|developer|standing|coding|usually|having|follow",
)
_HOW = re.compile(r"(?i)\bhow\b|\bcommands?\b")
_DOING = r"run|running|execute|use|commands?|code|app|suite|locally|unit|usually"
_JOBS = {
    r"tests?|testing": r"test|spec",
    r"lint\w*": r"lint",
    r"format\w*": r"format|fmt",
    r"build|compile": r"build",
    r"type-?check\w*|types?": r"type",
    r"start|launch": r"start",
    r"migrat\w+": r"migrat",
}


def answer_to(query: str, known: Known) -> list[Record] | None:
    """Return the lessons or threads that answer, or None if a search would do better."""
    time = time_in(known.db, query, Filters(known.project_id))
    asked = terms_of(time.rest if time else query, or_any=False)
    words = [t.word.lower() for t in asked if not re.fullmatch(_FILLER, t.word, re.I)]
    if time:
        return _worked_on(known, *time.span) or None if ANY_WORK.issuperset(words) else None
    if _asks(words, *_UNFINISHED) and (len(query.split()) > 1 or words == ["unfinished"]):
        return list(filter(known.is_open, threads.newest(known.db, known.project_id, MOST_THREADS)))
    if _asks(words, *_WISHES):
        return known.of_type("preference") or None
    for job, named in _JOBS.items():
        if _HOW.search(query) and _asks(words, job, _DOING):
            found = known.of_type("procedure") + known.of_type("pitfall")
            return [one for one in found if re.search(named, one.text, re.I)] or None
    return None


def _worked_on(known: Known, since: float, before: float) -> list[Record]:
    summaries = threads.summaries_between(known.db, known.project_id, since, before)
    return list(map(known.settled, threads.holding(known.db, [one.id for one in summaries])))


def _asks(words: list[str], telling: str, others: str) -> bool:
    return any(re.fullmatch(telling, word) for word in words) and _are_all(
        words, f"{telling}|{others}"
    )


def _are_all(words: list[str], pattern: str) -> bool:
    return all(re.fullmatch(pattern, word) for word in words)
