"""Folds results that say the same, such as one command run twenty times."""

import re
from collections import defaultdict
from collections.abc import Iterator

from backtrail.model import Heading, Record
from backtrail.store import record_lists, records
from backtrail.store.connection import Database

ALIKE = 0.9
_CHUNK = 30


def distinct(db: Database, ids: list[int]) -> Iterator[Heading]:
    """Yield the headings in the order given, without those that repeat an earlier one."""
    kept: defaultdict[tuple[object, ...], list[int]] = defaultdict(list)
    wordings: dict[int, set[str]] = {}
    for start in range(0, len(ids), _CHUNK):
        for heading in record_lists.by_ids(db, ids[start : start + _CHUNK]):
            # Only records with the same title are read in full.
            same_title = kept[heading.project, heading.kind, *sorted(_words(heading.title))]
            if same_title:
                unread = records.get(db, {heading.id, *same_title} - wordings.keys())
                wordings |= {record.id: wording(record) for record in unread}
            if not any(are_alike(wordings[heading.id], wordings[other]) for other in same_title):
                same_title.append(heading.id)
                yield heading


def wording(record: Record) -> set[str]:
    text = "\n".join([record.title, record.text, *record.facts])
    if record.kind == "tool":  # how long it took is no news
        text = re.sub(r"\b\d+(?:\.\d+)? ?m?s\b|\d\d:\d\d:\d\d", "", text)
    return _words(text)


def are_alike(first: set[str], second: set[str]) -> bool:
    """Whether two sets of words say the same. They do not if a number or a "not" differs."""
    differences = first ^ second
    if any(not word.isalpha() or word in ("not", "no", "never", "t") for word in differences):
        return False
    return len(differences) <= (1 - ALIKE) * len(first | second)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
