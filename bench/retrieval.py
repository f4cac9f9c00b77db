"""How often search is right: `scripts/python -m bench.retrieval DATA [SET...] [--signals]`."""

import argparse
import json
import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import Any

from tokenizers import Tokenizer

from backtrail.clock import Clock
from backtrail.memory.facade import Memory
from backtrail.repo.scope import Caller
from backtrail.search.requests import SearchRequest
from backtrail.settings import SettingsFile
from bench.datasets import LOADERS, Dataset
from bench.harness import each_signal_off, load, machine, relay, report
from tests.support.sandbox import Sandbox

Search = Callable[[dict[str, str]], dict[str, Any]]


def score(name: str, data: Dataset, search: Search) -> dict[str, float]:
    sources = {record["uid"]: record.get("sources", []) for record in data.records}
    key, cut = "session" if name == "longmemeval" else "uid", 10 if name == "locomo" else 5
    rows = []
    for question in (question for question in data.questions if question.answers):
        found = [result[key] for result in search(question.arguments)["results"]]
        first, answers = set(found[:cut]), question.answers
        ranks = [rank for rank, uid in enumerate(found, 1) if uid in answers]
        row = {f"Recall@{cut}": len(first & answers) / len(answers), "MRR": 1 / min(ranks or [1e9])}
        if name == "longmemeval":
            row = {"Right session in 5": bool(first & answers), "MRR": row["MRR"]}
        if name == "coding":  # each labelled record is a whole answer
            cited = {source for uid in first for source in sources[uid]}
            row = {"Recall@5": bool((first | cited) & answers), "strictly": bool(first & answers)}
        rows.append(row)
    return {
        measure: round(mean(map(float, (row[measure] for row in rows))), 3) for measure in rows[0]
    }


def evidence(data: Dataset, search: Search) -> None:
    for what, has_answer in (("answerable", True), ("unanswerable", False)):
        asked = [q for q in data.questions if bool(q.answers) == has_answer]
        verdicts = Counter(search(question.arguments)["evidence"] for question in asked)
        report(f"  evidence for the {what}", dict(verdicts))


def reading_costs(box: Sandbox, data: Dataset, search: Search) -> None:
    """An agent that picks the right line, against one that fetches all twenty."""
    tokenizer = Tokenizer.from_pretrained("openai-community/gpt2")
    lines, stepwise, wholesale = [], 0, 0
    with relay(box) as (_, ask):

        def call(tool: str, **arguments: Any) -> str:
            return str(ask("tools/call", name=tool, arguments=arguments)["content"][0]["text"])

        for question in data.questions:
            results = search(question.arguments)["results"]
            if right := [r["id"] for r in results if r["uid"] in question.answers][:1]:
                index = call("search", **question.arguments)
                lines += [len(tokenizer.encode(line)) for line in index.split("\n")[1:]]
                steps = (
                    index + call("timeline", anchor=right[0]) + call("get_observations", ids=right)
                )
                whole = call("get_observations", ids=[r["id"] for r in results], max_tokens=10**6)
                stepwise += len(tokenizer.encode(steps))
                wholesale += len(tokenizer.encode(whole))
    over = sum(length > 50 for length in lines) / len(lines)
    report(
        "  tokens in a line", f"mean {mean(lines):.0f}, most {max(lines)}, {over:.1%} over 50", 50
    )
    report("  three steps over the top 20 whole", f"{stepwise / wholesale:.2f}")


def signals(name: str, data: Dataset, box: Sandbox) -> None:
    """In this process, since no setting switches a signal off."""
    box.cli("stop")
    os.environ["BACKTRAIL_CACHE"] = box.env["BACKTRAIL_CACHE"]
    memory = Memory(box.home, SettingsFile(box.home), Clock())
    memory.background.start()

    def search(arguments: dict[str, str]) -> dict[str, Any]:
        return memory.search(Caller(), SearchRequest.parse(arguments)).to_json()

    for signal in each_signal_off():
        report(f"  without {signal}", score(name, data, search))
    memory.shut_down()


def measure(name: str, data: Dataset, box: Sandbox, with_signals: bool) -> None:
    def search(arguments: dict[str, str]) -> dict[str, Any]:
        answer: dict[str, Any] = box.get("/api/search", **arguments)
        assert not answer["degraded"], json.dumps(answer["degraded"])
        return answer

    report(name, score(name, data, search))
    if name == "coding":
        evidence(data, search)
        reading_costs(box, data, search)
    if with_signals:
        signals(name, data, box)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=list(LOADERS))
    parser.add_argument("--signals", action="store_true", help="switch each off in turn")
    arguments = parser.parse_args()
    for name in arguments.sets:
        data = LOADERS[name](arguments.data)
        with machine(vectors=True) as box:
            load(box, data.records)
            measure(name, data, box, arguments.signals)


if __name__ == "__main__":
    main()
