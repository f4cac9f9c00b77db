"""Prompt hints, the cost of hints, and the tree: `scripts/python -m bench.hints DATA`."""

import itertools
import re
import sys
import uuid
from datetime import date, timedelta
from pathlib import Path

from bench import datasets
from bench.corpus import Writer, fill_with_work
from bench.harness import bare_python, fire, load, machine, medians, ratio, relay, report


def first_prompts(data: Path, vectors: bool) -> None:
    """Each project is asked its own questions, and those about the other projects."""
    coding, toon = datasets.coding(data), datasets.toon(data)
    questions = [question for question in coding.questions + toon.questions if question.answers]
    # Three of the transcripts are about Claude Code itself, and so have to do with each other.
    projects = ["deep-manifest", "JSSoundRecorder", "toon", "worktrees"]
    outcomes: dict[bool, list[bool]] = {True: [], False: []}
    with machine(vectors=vectors) as box:
        load(box, coding.records + toon.records)
        for project, question in itertools.product(projects, questions):
            if question.arguments["project"] in projects:
                (folder := box.folder / project).mkdir(exist_ok=True)
                hint = box.session(folder).prompt(question.arguments["query"]).context
                outcomes[question.arguments["project"] == project].append(bool(hint))
    for is_own, target in ((False, "1 in 20"), (True, "")):
        what = f"Hints on {'related' if is_own else 'unrelated'} prompts, vectors {vectors}"
        report(what, f"{sum(outcomes[is_own])} of {len(outcomes[is_own])}", target)


def hook_cost() -> None:
    writer, error = Writer(1), "E  KeyError: 'quantity'"
    with machine() as box:
        fill_with_work(box, 10_000)
        box.start()
        session = box.session()
        box.cli("remember", "Load the fixtures", "--when", '{"on": "error", "shows": "KeyError"}')
        box.cli("remember", "Prices are in cents", "--file", "prices.py")
        calls = iter([writer.call(session) for _ in range(205)])

        def hinted(event: str, **fields: object) -> None:
            ids = {"session_id": uuid.uuid4().hex, "tool_use_id": uuid.uuid4().hex}
            assert b"backtrail-context" in fire(
                box, session.payload(event, **ids, **fields), session.env
            )

        failure = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "error": error}
        read = {"tool_name": "Read", "tool_input": {"file_path": str(box.repo / "prices.py")}}
        bare, plain, on_error, on_file = medians(
            bare_python(box),
            lambda: fire(box, next(calls), session.env),
            lambda: hinted("PostToolUseFailure", **failure),
            lambda: hinted("PostToolUse", **read),
        )
    report("Tool hook with no hint to give", ratio(plain, bare), "2.0x")
    report("Tool hook that gives a reminder", ratio(on_error, bare), "3x")
    report("Tool hook that gives a file hint", ratio(on_file, bare), "3x")


def reaching_a_day() -> None:
    writer, days = Writer(2), [date(2025, 1, 1) + timedelta(number) for number in range(365)]
    lines = [
        {
            "project": "shop",
            "kind": kind,
            "text": writer.words(40),
            "created_at": f"{day}T{hour}:00",
        }
        for day, hour, kind in itertools.product(days, range(10, 20), ("observation", "summary"))
    ]
    with machine() as box, relay(box) as (_, ask):
        load(box, lines)
        read = [ask("tools/call", name="timeline", arguments={})["content"][0]["text"]]
        for period in ("March 2025", "2025-03-10 to 16", "2025-03-14"):
            ids = re.findall(rf"(m\d+) digest: {period}:", read[-1])
            answer = ask("tools/call", name="get_observations", arguments={"ids": ids})
            read.append(answer["content"][0]["text"])
    assert read[-1].count("2025-03-14 summary") == 10
    measured = f"{len(read)} calls, {len(''.join(read)) // 4:,} tokens"
    report("From the top to one day of a year", measured, "4 calls, 3,000 tokens")


if __name__ == "__main__":
    for with_vectors in (True, False):
        first_prompts(Path(sys.argv[1]), with_vectors)
    reaching_a_day()
    hook_cost()
