"""What can be counted without a judge. Each measure is a number, or a pair of hits and tries."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from backtrail.distill.turns.batches import load_work
from backtrail.distill.turns.by_model import build_request, related_records
from backtrail.memory.facade import Memory
from backtrail.model import VERBATIM_KINDS, Record
from backtrail.store import batches, dumping
from bench.replay.client import typed_in
from bench.replay.corpus import Session
from bench.replay.labels import Labels, collapsed, holds
from bench.replay.playing import Told

Measures = Iterator[tuple[str, Any]]


def share(outcomes: Iterable[object]) -> tuple[int, int]:
    hits = list(map(bool, outcomes))
    return sum(hits), len(hits)


def every_record(memory: Memory) -> dict[int, Record]:
    with memory.parts.store.reading() as db:
        return {record.id: record for record in dumping.by_id(db, None)}


@dataclass
class Run:
    memory: Memory
    sessions: list[Session]
    told: list[Told]
    labels: Labels

    def measures(self) -> dict[str, Any]:
        self.records = every_record(self.memory)
        parts = (self._volume, self._stored, self._speakers, self._threads, self._model_input)
        found = (pair for part in parts for pair in part())
        return {name: value for name, value in found if value != (0, 0)}

    def _volume(self) -> Measures:
        yield "Records", len(self.records)
        for reason, number in sorted(Counter(one.reason for one in self.told).items()):
            tokens = sum(one.tokens for one in self.told if one.reason == reason)
            yield f"Told for {reason}: times", number
            yield f"Told for {reason}: tokens on average", tokens // number

    def _stored(self) -> Measures:
        texts = defaultdict(list)
        for record in self.records.values():
            if record.kind in VERBATIM_KINDS:
                texts[record.session].append(collapsed(record.text))
        questions = self.labels.lines("questions")
        places = (place for one in questions for place in one.get("evidence", ()))
        are_stored = (
            any(holds(text, words) for text in texts[place["session"]])
            for place in filter(self.labels.was_played, places)
            if (words := self.labels.words_at(place))
        )
        yield "Labelled evidence whose words are stored", share(are_stored)

    def _speakers(self) -> Measures:
        """The transcripts are read here apart from the product. Only letters are compared."""
        typed = _letters(" ".join(text for one in self.sessions for text in typed_in(one)))

        def was_typed(text: str) -> bool:
            pieces = re.split(
                r"…|\[redacted\]|\[private\]|\[[\w, ]+ cut\]|\n",
                text,
            )
            return all(_letters(piece) in typed for piece in pieces)

        stored = [r.typed for r in self.records.values() if r.origin == "user" and r.typed]
        yield (
            "Messages stored as the user's that they did not send",
            share(not was_typed(text) for text in stored),
        )
        quotes = [r.lesson.quote for r in self.records.values() if r.lesson and not r.lesson.file]
        quotes += [
            r.summary.request for r in self.records.values() if r.summary and r.made_by == "rules"
        ]
        quotes += [r.thread.the_user_then_said for r in self.records.values() if r.thread]
        quotes += [
            q
            for one in self.told
            for q in re.findall(r'(?i)user (?:then )?said[^:"\n]*: "(.*)"', one.text)
        ]
        quotes = [quote.replace("&lt;", "") for quote in quotes if quote]
        yield (
            "Quotations of the user that they did not type",
            share(not was_typed(q) for q in quotes),
        )

    def _threads(self) -> Measures:
        """A briefing's first thread must have had its latest turn in the same labelled thread."""
        labels = {line["session"]: line for line in self.labels.lines("threads")}
        briefings = {one.session: one for one in self.told if one.cause == "startup"}

        def opens_with(briefing: Told) -> str | None:
            for record in (self.records[i] for i in briefing.ids if i in self.records):
                turns = [self.records[i] for i in record.sources] if record.thread else [record]
                if earlier := [turn for turn in turns if turn.session and turn.at <= briefing.at]:
                    return labels[max(earlier, key=lambda turn: turn.at).session]["thread"]
            return None

        continuing = (
            one for one in labels.values() if one["continues"] and one["session"] in briefings
        )
        are_right = (opens_with(briefings[one["session"]]) == one["thread"] for one in continuing)
        yield "Continued threads whose briefing opens with theirs", share(are_right)

    def _model_input(self) -> Measures:
        """This is what a model would be sent for the summaries, whether or not there was one."""
        with self.memory.parts.store.reading() as db:
            every = batches.get(db, [row[0] for row in db.execute("select id from batches")])
            works = [work for batch in every if (work := load_work(db, batch)).is_worth_a_model]
            works = [work for work in works if work.turn]  # Its calls may have expired since.
            works = [replace(work, related=related_records(db, work)) for work in works]
        yield "Turns", len({batch.turn_id for batch in every})
        yield (
            "Model input for summaries, in tokens",
            sum(build_request(w, "").tokens for w in works),
        )


def against_import(live: Memory, imported: Memory) -> Measures:
    def verbatim(memory: Memory) -> dict[str, tuple[object, ...]]:
        records = (r for r in every_record(memory).values() if r.kind in VERBATIM_KINDS)
        return {r.uid: (r.kind, r.origin, r.title, r.text, r.failed) for r in records}

    heard, read = verbatim(live), verbatim(imported)
    yield "Records only captured live", len(heard.keys() - read.keys())
    yield "Records only imported", len(read.keys() - heard.keys())
    yield "Records that differ", share(heard[u] != read[u] for u in heard.keys() & read.keys())


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)
