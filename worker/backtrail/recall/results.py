"""Records as lines of a search's results, with what followed them and what they cost to read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from backtrail.base.text import head, headline
from backtrail.model import Heading, Record, estimate_tokens
from backtrail.recall.rendering import one_line, warnings, whole_record
from backtrail.search import timeline
from backtrail.search.engine import Answer
from backtrail.search.excerpts import Excerpt
from backtrail.store import record_lists, records
from backtrail.store.connection import Database

# The first lines should answer with no fetch. The others only have to be told apart.
FIRST_LINES, FIRST_BYTES, OTHER_BYTES = 5, 400, 125
# The very first may run on to finish a thought, and quote what the user wrote next.
LEADING_LINES, LEADING_BYTES = 3, 800
QUOTE_BYTES = 150
# A fetch that would skip less may as well read it all.
WORTH_SKIPPING = 1000

_OUR_MARKS = re.compile(r"(?i)(?=\[(?:replaces m\d|m\d+@|the user next wrote|later match))")


@dataclass(frozen=True)
class Quote:
    """Later words, which may have overtaken a result. Whether they did is the reader's to judge."""

    record: Record
    text: str

    def to_json(self) -> dict[str, Any]:
        return {"id": self.record.id, "text": self.text}

    def mark(self, label: str) -> str:
        text = _printable(self.text, QUOTE_BYTES)
        return f"[{label}, {self.record.citation}: {warnings(self.record)}{text}]"


@dataclass(frozen=True)
class Result:
    record: Record
    excerpt: Excerpt
    most_bytes: int
    next_prompt: Quote | None = None
    later_match: Quote | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "passage": self.excerpt.text,
            "passage_start": self.excerpt.start,
            "next_prompt": self.next_prompt and self.next_prompt.to_json(),
            "later_match": self.later_match and self.later_match.to_json(),
        }

    def line(self, with_project: bool) -> str:
        record, (start, said) = self.record, self.excerpt
        needs_title = record.kind == "tool" or record.role == "plan" or not record.repeats_title
        if start and needs_title:
            said = f"{head(record.title, 80)} {said}"
        project = f"[{one_line(record.project or 'all', 30)}] " if with_project else ""
        parts = [
            f"{record.citation} {record.happened:%Y-%m-%d} {record.label}:",
            f"{project}{warnings(record)}{_printable(said, self.most_bytes)}",
            *(f"[replaces m{earlier}]" for earlier in record.replaces[-1:]),
        ]
        if self.next_prompt:
            parts.append(self.next_prompt.mark("the user next wrote"))
        if later := self.later_match:
            parts.append(later.mark(f"later match of {later.record.happened:%Y-%m-%d}"))
        if start >= WORTH_SKIPPING:
            rest = estimate_tokens(whole_record(record, [], start=start))
            parts.append(f"[{record.citation}@{start} ~{rest}]")
        return " ".join([*parts, f"~{record.tokens}"])


def results_of(
    db: Database, answer: Answer, found: list[Record], first_place: int, as_of: float | None
) -> dict[int, Result]:
    """Make a result of each record that a query found. The first has the rank `first_place`."""
    if not (clues := answer.clues):
        return {}
    results = {}
    for place, record in enumerate(found, first_place):
        length = FIRST_BYTES if place < FIRST_LINES else OTHER_BYTES
        if place >= LEADING_LINES or answer.evidence.verdict == "none":
            results[record.id] = Result(record, clues.excerpt(record, length), length)
            continue
        excerpt = clues.excerpt(record, length, LEADING_BYTES)
        next_prompt = _next_prompt(db, record, as_of)
        later_match = None
        if place == 0 and (newest := answer.later_match(record)):
            is_quoted = next_prompt and next_prompt.record.id == newest.id
            for later in as_fetched(db, [] if is_quoted else [newest]):
                later_match = Quote(later, clues.excerpt(later, QUOTE_BYTES).text)
        results[record.id] = Result(record, excerpt, LEADING_BYTES, next_prompt, later_match)
    return results


def as_fetched(db: Database, headings: Sequence[Heading]) -> list[Record]:
    """Return their records. Both get the cost of what a fetch prints, which storing cannot know."""
    by_id = {heading.id: heading for heading in headings}
    found, earlier = records.get(db, by_id), record_lists.earlier_versions(db, list(by_id))
    for record in found:
        heading = by_id[record.id]
        record.freshness, record.replaces = heading.freshness, earlier[record.id]
        children = timeline.children(db, record) if record.kind == "digest" else []
        heading.tokens = record.tokens = estimate_tokens(whole_record(record, children))
    return found


def _next_prompt(db: Database, record: Record, as_of: float | None) -> Quote | None:
    prompt = record_lists.next_prompt_of_user(db, record)
    if not prompt or not prompt.typed or (as_of and prompt.at >= as_of):
        return None
    return Quote(prompt, headline(prompt.typed, QUOTE_BYTES))


def _printable(text: str, most_bytes: int) -> str:
    """Return stored text on one line, in which nothing can pass for a mark of ours."""
    return one_line(_OUR_MARKS.sub(r"\\", text), most_bytes)
