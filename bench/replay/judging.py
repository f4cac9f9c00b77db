"""A judge that works through files, and does not know which version it judges."""

import json
from pathlib import Path

from backtrail.base.uids import stable_uid
from bench.replay.corpus import Row


def read_lines(path: Path) -> list[Row]:
    return (
        [json.loads(line) for line in path.read_text().split("\n") if line] if path.exists() else []
    )


def write_lines(path: Path, rows: list[Row]) -> None:
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


def key_of(*parts: str) -> str:
    """It is the same in every run, so nothing has to be judged twice."""
    return stable_uid(*parts)[:10]


def verdicts_on(cases: list[Row], folder: Path, instructions: str) -> dict[str, Row] | None:
    """Return the verdicts by key. If some are missing, write those cases out and return None."""
    folder.mkdir(parents=True, exist_ok=True)
    verdicts = {verdict["key"]: verdict for verdict in read_lines(folder / "verdicts.jsonl")}
    missing = list({case["key"]: case for case in cases if case["key"] not in verdicts}.values())
    write_lines(folder / "cases.jsonl", missing)
    (folder / "judging.md").write_text(instructions)
    if missing:
        print(f"{len(missing)} cases in {folder} wait for a judge.")
    return None if missing else verdicts
