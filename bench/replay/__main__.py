"""`scripts/python -m bench.replay play CLONE OUT`, `report OUT [OTHER]` and `duel`."""

import json
import time
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

from backtrail.hosts.history import time_of
from backtrail.transfer.incoming import Tally
from bench.replay import corpus, duel, judging, questions
from bench.replay.answers import RecordedAnswers
from bench.replay.briefings import briefing_measures
from bench.replay.checkout import Checkout
from bench.replay.labels import Labels
from bench.replay.measures import Run, against_import
from bench.replay.playing import Player, open_memory

app = typer.Typer(pretty_exceptions_enable=False)


@app.command()
def play(
    clone: Path,
    out: Path,
    labels: Annotated[list[Path] | None, Option(help="A folder of labels; may repeat.")] = None,
    folders: Literal["all", "commonest", "others"] = "all",
    vectors: bool = False,
    answers: Annotated[
        Path | None, Option(help="A model's answers, and its open requests.")
    ] = None,
    model_sessions: Annotated[int, Option(help="Use the model for only the last so many.")] = 0,
    job: Annotated[list[str] | None, Option(help="Use the model for only these jobs.")] = None,
    later: Annotated[list[str] | None, Option(help="Do not wait for this job's answers.")] = None,
    compare_import: Annotated[bool, Option(help="Import the same, and count differences.")] = False,
    seed: int = 1,
) -> None:
    """Replay a corpus into the new folder OUT. It prints counts, and no text of the corpus."""
    out = out.resolve()
    out.mkdir(parents=True)
    sessions = corpus.sessions(clone.resolve(), folders)
    transport = answers and RecordedAnswers(answers, not model_sessions, job or [], later or [])
    memory = open_memory(out / "data", vectors, transport)
    player = Player(memory, Checkout(clone.resolve(), out / "checkout"), out / "transcripts")
    if answers:
        player.model_from = sessions[-min(model_sessions, len(sessions))].start
    began = time.perf_counter()
    try:
        told = player.play(sessions)
        measures = {"Sessions": len(sessions), "Seconds": round(time.perf_counter() - began)}
        lines = (json.dumps(vars(one), ensure_ascii=False) + "\n" for one in told)
        (out / "told.jsonl").write_text("".join(lines))
        run = Run(memory, told, Labels(labels or [], sessions), _call_times(sessions))
        measures |= run.measures() | dict(briefing_measures(run))
        asked = questions.ask_all(memory, run.labels)
        measures |= questions.question_measures(asked)
        questions.write_for_a_judge(asked, out)
        for name, requests in transport.tokens.items() if transport else ():
            measures[f"Model requests for {name}"] = len(requests)
            measures[f"Model input for {name}, in tokens"] = sum(requests.values())
    finally:
        memory.shut_down()
    if compare_import:
        imported = open_memory(out / "imported", vectors=False)
        imported.transfers.importer(Tally()).read_files(sorted(player.transcripts.iterdir()))
        measures |= against_import(memory, imported)
    (out / "measures.json").write_text(json.dumps(measures, indent=1))
    judging.write_sample(out, seed)
    report([out])


@app.command()
def report(runs: list[Path]) -> None:
    """The measures of runs side by side, with a judge's counts where there are some."""
    columns = [
        json.loads((run / "measures.json").read_text())
        | judging.judged(run)
        | questions.judged(run)
        for run in runs
    ]
    for name in dict.fromkeys(name for column in columns for name in column):
        print(f"{name:<78}" + "".join(f"{_shown(column.get(name)):<22}" for column in columns))
    if len(runs) == 2:
        first, second = map(_occasions, runs)
        print(f"Hints given only by the first: {len(first - second)}")
        print(f"Hints given only by the second: {len(second - first)}")


@app.command("duel")
def compare_blind(first: Path, second: Path, out: Path, seed: int = 1) -> None:
    """Write two runs' briefings into the new folder OUT; once they are judged, print the result."""
    if (out / "winners.jsonl").exists():
        print(duel.outcome(first, out))
    else:
        duel.prepare(first, second, out, seed)


def _occasions(run: Path) -> set[tuple[object, ...]]:
    told = judging.read_lines(run / "told.jsonl")
    return {(t["reason"], t["call"] or t["turn"]) for t in told if t["reason"] != "start"}


def _call_times(sessions: list[corpus.Session]) -> dict[str, float]:
    times = {}
    for session in sessions:
        latest = session.start
        for row in session.rows:
            latest = max(latest, time_of(row) or 0)
            content = (row.get("message") or {}).get("content")
            for block in content if isinstance(content, list) else ():
                times[block.get("tool_use_id")] = latest
    return times


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f"{value[0]} of {value[1]} ({value[0] / value[1]:.2f})"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


app()
