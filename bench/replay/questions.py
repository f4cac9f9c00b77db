"""Labelled questions, asked of a replayed memory, and their results as a judge gets them."""

import json
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from backtrail.memory.facade import Memory
from backtrail.model import estimate_tokens
from backtrail.repo.scope import Caller
from backtrail.search.requests import FetchRequest, SearchRequest
from bench.harness import each_signal_off
from bench.replay.corpus import Row
from bench.replay.judging import read_lines
from bench.replay.labels import Labels, collapsed, holds
from bench.replay.measures import Measures, share

IN_FIRST_FIVE = "Questions whose labelled words are in the first five"
INSTRUCTIONS = """\
Each line of results.jsonl has a question, its true answer, and the first five `lines` that a search
gave. records/ID.txt has those five records whole.
- in_lines: a reader of the lines alone would give the gist of the true answer.
- in_records: one of the whole records holds it.
Write answered.jsonl, a line for each: {"id": "q001", "in_lines": false, "in_records": true}.
"""


@dataclass
class Asked:
    question: Row
    verdict: str
    lines: list[str]
    records: str  # the first five, as a fetch prints them
    is_hit: bool

    @property
    def has_an_answer(self) -> bool:
        return self.question["kind"] != "absent"


def ask_all(memory: Memory, labels: Labels) -> list[Asked]:
    found, caller = [], Caller()
    for question in labels.lines("questions"):
        places = filter(labels.was_played, question.get("evidence", ()))
        if not (needles := list(map(labels.words_at, places))) and question["kind"] != "absent":
            continue
        listing = memory.search(caller, SearchRequest(query=question["question"], project="*"))
        ids = [heading.id for heading in listing.answer.results[:5]]
        fetched = ids and memory.fetch(FetchRequest(ids=ids, max_tokens=10**6))
        texts = [collapsed(record.text) for record in fetched.found] if fetched else []
        found.append(
            Asked(
                question,
                listing.answer.evidence.verdict,
                listing.to_text().split("\n")[1:],
                fetched.to_text() if fetched else "",
                any(holds(text, words) for words in needles for text in texts),
            )
        )
    return found


def question_measures(every: list[Asked]) -> Measures:
    for half, remainders in (("", (0, 1)), (", odd ids", (1,)), (", even ids", (0,))):
        asked = [one for one in every if int(one.question["id"][1:]) % 2 in remainders]
        answerable = [one for one in asked if one.has_an_answer]
        found = {
            IN_FIRST_FIVE: (one.is_hit for one in answerable),
            "Evidence none, with no answer": (
                one.verdict == "none" for one in asked if not one.has_an_answer
            ),
            "Evidence none, with an answer": (one.verdict == "none" for one in answerable),
            "Evidence found, with the labelled words": (
                one.is_hit for one in asked if one.verdict == "found"
            ),
        }
        shares = ((name + half, share(outcomes)) for name, outcomes in found.items())
        yield from (measure for measure in shares if measure[1][1])
    if lines := [line for one in every if one.verdict != "none" for line in one.lines]:
        yield "Tokens in a line of results", round(mean(map(estimate_tokens, lines)))


def without_each_signal(memory: Memory, labels: Labels) -> Measures:
    for signal in each_signal_off():
        for name, value in question_measures(ask_all(memory, labels)):
            if name.startswith(IN_FIRST_FIVE):
                yield f"{name}, without {signal}", value


def write_for_a_judge(every: list[Asked], run: Path) -> None:
    """Into the run's folder `search`, without the verdicts."""
    (run / "search" / "records").mkdir(parents=True, exist_ok=True)
    with (run / "search" / "results.jsonl").open("w") as file:
        for one in (one for one in every if one.has_an_answer):
            shown = {name: one.question[name] for name in ("id", "question", "answer")}
            print(json.dumps(shown | {"lines": one.lines[:5]}, ensure_ascii=False), file=file)
            (run / "search" / "records" / f"{shown['id']}.txt").write_text(one.records)
    (run / "search" / "judging.md").write_text(INSTRUCTIONS)
    (run / "evidence.json").write_text(json.dumps({a.question["id"]: a.verdict for a in every}))


def judged(run: Path) -> dict[str, list[int]]:
    if not (run / "search" / "answered.jsonl").exists():
        return {}
    lines = {line["id"]: line for line in read_lines(run / "search" / "answered.jsonl")}
    verdicts = json.loads((run / "evidence.json").read_text())
    found = {
        "Judged to be in the first five records": [one["in_records"] for one in lines.values()],
        "Judged to be in the first five lines": [one["in_lines"] for one in lines.values()],
        "Evidence found, judged right": [
            name in lines and lines[name]["in_records"]
            for name, verdict in verdicts.items()
            if verdict == "found"
        ],
    }
    return {name: list(share(outcomes)) for name, outcomes in found.items() if outcomes}
