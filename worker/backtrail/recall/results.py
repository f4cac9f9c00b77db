"""Records as lines of a search's results, and what each would cost to read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from backtrail.base.text import head
from backtrail.model import Heading, Record, estimate_tokens
from backtrail.recall.rendering import one_line, warnings, whole_record
from backtrail.search import timeline
from backtrail.search.excerpts import Clues, Excerpt
from backtrail.store import record_lists, records
from backtrail.store.connection import Database

# The first lines should answer with no fetch. The others only have to be told apart.
FIRST_LINES, FIRST_BYTES, OTHER_BYTES = 5, 400, 125
# A fetch that would skip less may as well read it all.
WORTH_SKIPPING = 1000

_OUR_MARKS = re.compile(r"(?=\[(?:replaces m\d|m\d+@))")


@dataclass(frozen=True)
class Result:
    record: Record
    excerpt: Excerpt
    most_bytes: int

    @classmethod
    def of(cls, record: Record, clues: Clues, place: int) -> "Result":
        most_bytes = FIRST_BYTES if place < FIRST_LINES else OTHER_BYTES
        return cls(record, clues.excerpt(record, most_bytes), most_bytes)

    @property
    def passage(self) -> str:
        return head(("…" if self.excerpt.start else "") + self.excerpt.text, self.most_bytes)

    def to_json(self) -> dict[str, Any]:
        return {"passage": self.passage, "passage_start": self.excerpt.start}

    def line(self, with_project: bool) -> str:
        record, start = self.record, self.excerpt.start
        said = self.passage
        if record.kind == "tool" or record.role == "plan" or not record.repeats_title:
            said = f"{head(record.title, 80)} {said}" if start else said
        said = _OUR_MARKS.sub(r"\\", said)
        project = f"[{one_line(record.project or 'all', 30)}] " if with_project else ""
        parts = [
            f"{record.citation} {record.happened:%Y-%m-%d} {record.label}:",
            f"{project}{warnings(record)}{one_line(said, self.most_bytes)}",
            *(f"[replaces m{earlier}]" for earlier in record.replaces[-1:]),
        ]
        if start >= WORTH_SKIPPING:
            rest = estimate_tokens(whole_record(record, [], start=start))
            parts.append(f"[{record.citation}@{start} ~{rest}]")
        return " ".join([*parts, f"~{record.tokens}"])


def as_fetched(db: Database, headings: Sequence[Heading]) -> list[Record]:
    """Their records. Both get the cost of what a fetch prints, which storing cannot know."""
    by_id = {heading.id: heading for heading in headings}
    found, earlier = records.get(db, by_id), record_lists.earlier_versions(db, list(by_id))
    for record in found:
        heading = by_id[record.id]
        record.freshness, record.replaces = heading.freshness, earlier[record.id]
        children = timeline.children(db, record) if record.kind == "digest" else []
        heading.tokens = record.tokens = estimate_tokens(whole_record(record, children))
    return found
