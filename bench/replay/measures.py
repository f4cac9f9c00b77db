"""What can be counted without a judge. Each measure is a number, or a pair of hits and tries."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from backtrail.distill.turns.prompt import build_request
from backtrail.distill.turns.related import with_related
from backtrail.distill.turns.work import load_work
from backtrail.memory.facade import Memory
from backtrail.model import VERBATIM_KINDS, Record, estimate_tokens
from backtrail.store import batches, dumping
from bench.replay.corpus import Row
from bench.replay.labels import Labels, collapsed, holds, states
from bench.replay.playing import Told

Measures = Iterator[tuple[str, Any]]


def share(outcomes: Iterable[object]) -> tuple[int, int]:
    hits = list(map(bool, outcomes))
    return sum(hits), len(hits)


@dataclass
class Run:
    memory: Memory
    told: list[Told]
    labels: Labels
    call_times: dict[str, float]

    def measures(self) -> dict[str, Any]:
        parts = (self._volume, self._failures, self._stored, self._model_input)
        found = (pair for part in parts for pair in part())
        return {name: value for name, value in found if value != (0, 0)}

    @cached_property
    def records(self) -> dict[int, Record]:
        with self.memory.parts.store.reading() as db:
            return {record.id: record for record in dumping.by_id(db, None)}

    def _volume(self) -> Measures:
        yield "Records", len(self.records)
        for reason, number in sorted(Counter(one.reason for one in self.told).items()):
            tokens = sum(estimate_tokens(one.text) for one in self.told if one.reason == reason)
            yield f"Told for {reason}: times", number
            yield f"Told for {reason}: tokens on average", tokens // number

    def _failures(self) -> Measures:
        repeats = [
            f for f in self.labels.lines("failures") if f["cured_by"] and self.labels.was_played(f)
        ]
        yield "Repeated failures whose cure was told", share(map(self._was_told_cure, repeats))
        for kind in sorted({failure["kind"] for failure in repeats}):
            of_kind = (failure for failure in repeats if failure["kind"] == kind)
            yield f"  of kind {kind}", share(map(self._was_told_cure, of_kind))

    def _was_told_cure(self, failure: Row) -> bool:
        """By a hint on that call or earlier in its session, or by one line of its briefing."""
        at, texts = self.call_times.get(failure["call"], 0), []
        for one in (t for t in self.told if t.session == failure["session"] and t.at <= at):
            texts += one.text.split("\n") if one.reason == "start" else [one.text]
        cures = [failure, *failure.get("also", ())]
        return any(states(text, cure["keywords"]) for text in texts for cure in cures)

    def _stored(self) -> Measures:
        texts = defaultdict(list)
        for record in self.records.values():
            if record.kind in VERBATIM_KINDS:
                texts[record.session].append(collapsed(record.text))
        places = [
            place for one in self.labels.lines("questions") for place in one.get("evidence", ())
        ]
        places += [place for one in self.labels.lines("instructions") for place in one["said"]]
        yield (
            "Labelled evidence and instructions whose words are stored",
            share(
                any(holds(text, words) for text in texts[place["session"]])
                for place in filter(self.labels.was_played, places)
                if (words := self.labels.words_at(place))
            ),
        )

    def _model_input(self) -> Measures:
        """What a model would be sent, whether or not there was one."""
        with self.memory.parts.store.reading() as db:
            every = batches.get(db, [row[0] for row in db.execute("select id from batches")])
            works = [with_related(db, load_work(db, batch)) for batch in every]
        tokens = [build_request(work, "").tokens for work in works if work.is_worth_a_model]
        turns = len({batch.turn_id for batch in every})
        yield "Turns", turns
        yield "Model requests", len(tokens)
        yield "Model input for a turn, in tokens", sum(tokens) // max(turns, 1)


def against_import(live: Memory, imported: Memory) -> Measures:
    def verbatim(memory: Memory) -> dict[str, tuple[object, ...]]:
        with memory.parts.store.reading() as db:
            records = (r for r in dumping.by_id(db, None) if r.kind in VERBATIM_KINDS)
            return {r.uid: (r.kind, r.origin, r.title, r.text, r.failed) for r in records}

    heard, read = verbatim(live), verbatim(imported)
    yield "Records only captured live", len(heard.keys() - read.keys())
    yield "Records only imported", len(read.keys() - heard.keys())
    yield (
        "Records that differ",
        share(heard[uid] != read[uid] for uid in heard.keys() & read.keys()),
    )
