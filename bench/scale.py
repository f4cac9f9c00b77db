"""A million records beside 10,000: `scripts/python -m bench.scale [--keep FOLDER]`."""

import shutil
import sqlite3
import tempfile
import uuid
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import typer

from bench.corpus import Writer, fill_with_work
from bench.harness import fire, machine, medians, ratio, report
from bench.multiplying import multiply
from bench.search import queries
from tests.support.sandbox import Sandbox

RECORDS = 10_000

Action = Callable[[], object]


def starting(box: Sandbox, folder: Path) -> Action:
    def start() -> None:
        assert box.session(folder).start().context

    return start


def prompting(box: Sandbox, folder: Path) -> Action:
    writer = Writer(4)
    return lambda: box.session(folder).prompt(f"{writer.words(20)}.")


def searching(box: Sandbox, folder: Path, **more: str) -> Action:
    asked = queries()
    return lambda: box.get("/api/search", query=next(asked), project=folder.name, **more)


def failing(box: Sandbox, folder: Path) -> Action:
    """With errors that the store has seen, each in a session that has not."""
    found = box.get("/api/search", query='"failed pytest"', type="tool", project=folder.name)
    calls = box.cli("show", *(result["id"] for result in found["results"]), "--json")
    errors, writer = [call["text"].rpartition("\n")[2] for call in calls], Writer(5)
    assert all(error.startswith("E  ") for error in errors)
    return lambda: box.session(folder).bash("pytest", writer.random.choice(errors), fails=True)


def reading(box: Sandbox, folder: Path) -> Action:
    session, writer = box.session(folder), Writer(6)

    def read() -> None:
        path = {"file_path": str(folder / writer.path())}
        ids = {"session_id": uuid.uuid4().hex, "tool_use_id": uuid.uuid4().hex}
        payload = session.payload("PostToolUse", tool_name="Read", tool_input=path, **ids)
        fire(box, payload, session.env)

    return read


# Those that add no turn come first.
ACTIONS: dict[str, Callable[[Sandbox, Path], Action]] = {
    "Search": searching,
    "Search by date": partial(searching, orderBy="date_desc"),
    "Start hook": starting,
    "Prompt hook": prompting,
    "Tool hook on a known error": failing,
    "Tool hook on a known file": reading,
}


def stores(folder: Path, copies: int) -> tuple[Path, Path]:
    small, large = folder / "small.db", folder / f"times-{copies}.db"
    if not small.exists():
        with machine() as box:
            fill_with_work(box, RECORDS)
            shutil.copy(box.home.database, small)
    if not large.exists():
        multiply(small, draft := large.with_suffix(".draft"), copies)
        draft.rename(large)
    return small, large


def open_copy(box: Sandbox, store: Path) -> None:
    shutil.copy(store, box.home.database)
    with closing(sqlite3.connect(box.home.database)) as db, db:
        db.execute("delete from checkouts")  # so that this machine's folders join by their names
    box.start()
    box.cli("flush", "--timeout", 3600)  # the daily backup


def main(copies: int = 100, keep: Path | None = None, rounds: int = 60) -> None:
    """`keep` is a folder in which the stores are kept for the next run."""
    never = {"raw_retention_days": 36_500}
    with (
        tempfile.TemporaryDirectory() as scratch,
        machine(**never) as few,
        machine(**never) as many,
    ):
        for box, store in zip((few, many), stores(keep or Path(scratch), copies), strict=True):
            open_copy(box, store)
            report("Records", f"{sum(box.cli('status', '--json')['counts'].values()):,}")
        (side := many.folder / "side").mkdir()
        for what, action in ACTIONS.items():
            places = (few, few.repo), (many, many.repo), (many, side)
            small, large, beside = medians(*(action(*place) for place in places), rounds=rounds)
            report(f"{what}, in the large project", ratio(large, small), "3x")
            report(f"{what}, in a small project beside it", ratio(beside, small), "3x")


if __name__ == "__main__":
    typer.run(main)
