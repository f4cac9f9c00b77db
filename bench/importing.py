"""What importing transcripts costs: `scripts/python -m bench.importing DATA`."""

import json
import re
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import psutil

from bench.corpus import Writer
from bench.harness import fire, machine, medians, ratio, report, seconds
from tests.support.sandbox import Sandbox

_ID = re.compile(r"[0-9a-f]{8}(?=-[0-9a-f]{4}-[0-9a-f]{4}-)")


def copies(data: Path, folder: Path, number: int) -> Path:
    """Of the real transcripts, each with ids of its own."""
    source = data / "transcripts" / "projects"
    for copy in range(number):
        for path in source.rglob("*.jsonl"):
            target = folder / str(copy) / path.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(_ID.sub(f"\\g<0>{copy:04}", path.read_text()))
    return folder


def bare(box: Sandbox, folder: Path) -> float:
    """Parsing the files, and putting the text that the import kept into an empty FTS5 table."""
    texts = sqlite3.connect(box.home.database).execute("select title, text from records").fetchall()
    began = time.perf_counter()
    for path in folder.rglob("*.jsonl"):
        with path.open() as lines:
            for line in lines:
                json.loads(line)
    with sqlite3.connect(box.folder / "bare.db") as db:
        db.execute("create virtual table t using fts5 (title, text, tokenize = 'porter unicode61')")
        db.executemany("insert into t values (?, ?)", texts)
    return time.perf_counter() - began


def started(box: Sandbox, folder: Path) -> psutil.Popen:
    command = [box.root / "bin" / "backtrail", "import", folder]
    return psutil.Popen(command, env=box.env, stdout=subprocess.DEVNULL)


def one_import(data: Path, number: int) -> float:
    with machine() as box:
        folder, peak = copies(data, box.folder / "history", number), 0
        worker = psutil.Process(box.start().pid)
        began, process = time.perf_counter(), started(box, folder)
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss + worker.memory_info().rss)
            time.sleep(0.05)
        took = time.perf_counter() - began
        assert process.returncode == 0
        size = sum(path.stat().st_size for path in folder.rglob("*.jsonl")) / 1e6
        report(f"Importing {size:.0f} MB, over the bare work", ratio(took, bare(box, folder)), "5x")
        report("  memory of the command and the worker", f"{peak / 1e6:.0f} MB", "200 MB")
        again = seconds(lambda: box.cli("import", folder))
        report("  the same files again, over the first time", ratio(again, took), "0.1x")
    return took


def hooks_meanwhile(data: Path) -> None:
    with machine() as box:
        box.start()
        session, writer = box.session(), Writer(1)
        calls = iter([writer.call(session) for _ in range(410)])
        (idle,) = medians(lambda: fire(box, next(calls), session.env))
        with started(box, copies(data, box.folder / "history", 50)) as process:
            time.sleep(2)
            (busy,) = medians(lambda: fire(box, next(calls), session.env))
            assert process.poll() is None
            process.terminate()
    report("Tool hook during an import, over idle", ratio(busy, idle), "1.5x")


if __name__ == "__main__":
    small, large = (one_import(Path(sys.argv[1]), number) for number in (8, 80))
    report("Ten times the input", f"{large / small:.1f}x", "12x")
    hooks_meanwhile(Path(sys.argv[1]))
