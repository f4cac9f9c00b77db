"""`scripts/python -m bench.replay play CLONE OUT`, `repeats CLONE OUT …` and `report OUT…`."""

import json
import time
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

from backtrail.transfer.incoming import Tally
from bench.replay import corpus, questions, repeats
from bench.replay.answers import RecordedAnswers
from bench.replay.checkout import Checkout
from bench.replay.labels import Labels
from bench.replay.measures import Run, against_import, every_record
from bench.replay.playing import WITH_A_MODEL, Player, open_memory

app = typer.Typer(pretty_exceptions_enable=False)

Answers = Annotated[Path | None, Option(help="A model's answers, and its open requests.")]


@app.command()
def play(
    clone: Path,
    out: Path,
    labels: Annotated[list[Path] | None, Option(help="A folder of labels; may repeat.")] = None,
    folders: Literal["all", "commonest", "others"] = "all",
    vectors: bool = False,
    answers: Answers = None,
    job: Annotated[list[str] | None, Option(help="Use the model for only these jobs.")] = None,
    compare_import: Annotated[bool, Option(help="Import the same, and count differences.")] = False,
    signals: Annotated[bool, Option(help="Ask again with each signal of search off.")] = False,
) -> None:
    """Replay a corpus into the new folder OUT. It prints counts, and no text of the corpus."""
    sessions, began = corpus.sessions(clone.resolve(), folders), time.perf_counter()
    model = answers and RecordedAnswers(answers, job or [])
    player = _player(clone, out, vectors, model)
    memory = player.memory
    try:
        memory.settings.change(WITH_A_MODEL if model else {})
        told = player.play(sessions)
        measures = {"Sessions": len(sessions), "Seconds": round(time.perf_counter() - began)}
        (out / "told.jsonl").write_text("".join(json.dumps(vars(one)) + "\n" for one in told))
        run = Run(memory, sessions, told, Labels(labels or [], sessions))
        asked = questions.ask_all(memory, run.labels)
        measures |= run.measures() | dict(questions.question_measures(asked))
        questions.write_for_a_judge(asked, out)
        if signals:
            measures |= dict(questions.without_each_signal(memory, run.labels))
    finally:
        memory.shut_down()
    if compare_import:
        imported = open_memory(out / "imported", vectors=False)
        imported.transfers.importer(Tally()).read_files(sorted(player.transcripts.iterdir()))
        measures |= against_import(memory, imported)
    (out / "measures.json").write_text(json.dumps(measures | (model.cost() if model else {})))
    report([out])


@app.command("repeats")
def measure_repeats(
    clone: Path,
    out: Path,
    labels: Annotated[Path, Option(help="The corpus's file of repeats.")],
    second_half: Annotated[str, Option(help="The session with which it starts.")],
    answers: Annotated[Path, Option(help="A model's answers, and its open requests.")],
    judge: Annotated[Path, Option(help="A judge's verdicts, and its open cases.")],
    live: Annotated[bool, Option(help="Replay both halves, with the model on throughout.")] = False,
    vectors: bool = False,
) -> None:
    """Learn from the first half of a corpus, and replay the second into the new folder OUT."""
    sessions = corpus.sessions(clone.resolve(), "commonest")
    middle = [session.id for session in sessions].index(second_half)
    model = RecordedAnswers(answers, ["lessons", "rules"])
    player, later = _player(clone, out, vectors, model), sessions[middle:]
    try:
        if live:
            player.memory.settings.change(WITH_A_MODEL)
        else:
            repeats.learn_from(player, sessions[:middle])
        told = player.play(sessions if live else later)
        told = [one for one in told if one.session in {session.id for session in later}]
        run = repeats.describe_run(every_record(player.memory), told, later, labels)
    finally:
        player.memory.shut_down()
    (out / "repeats.json").write_text(json.dumps(run | {"judge": str(judge.resolve())}))
    (out / "measures.json").write_text(json.dumps(model.cost()))
    report([out])


@app.command()
def report(runs: list[Path]) -> None:
    """Print the measures of runs side by side, with a judge's counts where there are some."""
    columns = list(map(_measures_of, runs))
    names = dict.fromkeys(name for column in columns for name in column)
    width = max(map(len, names))
    for name in names:
        print(name.ljust(width), *(f"{_shown(column.get(name)):<19}" for column in columns))


def _player(clone: Path, out: Path, vectors: bool, model: RecordedAnswers | None) -> Player:
    (out := out.resolve()).mkdir(parents=True)
    memory = open_memory(out / "data", vectors, model)
    return Player(memory, Checkout(clone.resolve(), out / "checkout"), out / "transcripts")


def _measures_of(run: Path) -> dict[str, Any]:
    found = json.loads((run / "measures.json").read_text()) | questions.judged(run)
    if (run / "repeats.json").exists():
        described = json.loads((run / "repeats.json").read_text())
        found |= repeats.measures(described, Path(described["judge"]))
    return found


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"{value[0]} of {value[1]} ({value[0] / max(value[1], 1):.2f})"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


app()
