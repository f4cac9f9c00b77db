"""What importing transcripts costs: `scripts/python -m bench.importing --help`.

A SOURCE is a folder of Claude Code's transcripts, or a clone that keeps them on a branch, as for
`bench.replay`.
"""

import itertools
import json
import re
import signal
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import psutil
import typer

from backtrail.transfer.reading_order import RECENT_SECONDS
from bench.corpus import Writer
from bench.harness import cpu_seconds, fire, machine, medians, megabytes, ratio, report, seconds
from bench.replay import corpus
from tests.support.sandbox import Sandbox

app = typer.Typer(pretty_exceptions_enable=False)


def transcripts(source: Path, scratch: Path) -> Path:
    if not corpus.ref_of(source, corpus.BRANCH):
        return source.resolve()
    return written(corpus.sessions(source, "commonest"), Path(tempfile.mkdtemp(dir=scratch)))


def written(sessions: list[corpus.Session], folder: Path) -> Path:
    for session in sessions:
        lines = (json.dumps(row, separators=(",", ":")) + "\n" for row in session.rows)
        (folder / f"{session.id}.jsonl").write_text("".join(lines))
    return folder


def parse(folder: Path) -> None:
    for path in folder.iterdir():
        with path.open() as lines:
            for line in lines:
                json.loads(line)


def started(box: Sandbox, folder: Path) -> psutil.Popen:
    command = [box.root / "bin" / "backtrail", "import", folder]
    return psutil.Popen(command, env=box.env, stdout=subprocess.DEVNULL)


@app.command()
def speed(source: Path) -> None:
    """One import with vectors off, the same again, and hooks during another."""
    with machine() as box, machine() as other:
        folder, worker, peaks = transcripts(source, box.folder), box.start(), [0.0]

        def watched_import() -> None:
            process = started(box, folder)
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    peaks.append(megabytes(process.pid, worker.pid))
                time.sleep(0.2)
            assert process.returncode == 0

        began, own = time.perf_counter(), time.process_time()
        cpu = cpu_seconds(box, watched_import) - (time.process_time() - own)  # less the watching
        took = time.perf_counter() - began
        bare = min(cpu_seconds(other, partial(parse, folder)) for _ in range(3))
        size = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
        report(f"Importing {size:.0f} MB, over parsing its JSON", ratio(took, bare), "9x")
        report("  in CPU time", ratio(cpu, bare))
        report("  memory of the command, its parsers and the worker", f"{max(peaks):.0f} MB")
        again = seconds(lambda: box.cli("import", folder))
        report("  the same files again, over the first time", ratio(again, took), "0.1x")
        hooks_meanwhile(other, folder)


def hooks_meanwhile(box: Sandbox, folder: Path) -> None:
    box.start()
    session, writer = box.session(), Writer(1)
    calls = iter([writer.call(session) for _ in range(410)])
    (idle,) = medians(lambda: fire(box, next(calls), session.env))
    with started(box, folder) as process:
        time.sleep(2)
        (busy,) = medians(lambda: fire(box, next(calls), session.env), rounds=100)
        assert process.poll() is None
        process.send_signal(signal.SIGINT)
    report("Tool hook during an import, over idle", ratio(busy, idle), "1.5x")


@app.command()
def embedding(source: Path) -> None:
    """The time from an import until all is embedded."""
    with machine(vectors=True) as box:
        box.cli("reindex")  # This downloads the model.
        box.cli("config", "vectors", "false")
        box.cli("import", transcripts(source, box.folder))
        box.cli("flush", "--timeout", 3600)
        box.cli("config", "vectors", "true")
        began = time.perf_counter()
        cpu = cpu_seconds(box, lambda: box.cli("flush", "--timeout", 7200))
        report("Embedding after the import", f"{time.perf_counter() - began:.1f} s")
        (child,) = psutil.Process(box.home.worker().pid).children()
        report(
            "  CPU time of the worker and its child", f"{cpu + sum(child.cpu_times()[:2]):.1f} s"
        )


@app.command()
def recent(sources: list[Path], gigabytes: float = 1) -> None:
    """How soon the last two weeks can be searched. Copies in earlier years fill the history."""
    with machine() as box:
        files = [path for one in sources for path in transcripts(one, box.folder).iterdir()]
        (folder := box.folder / "history").mkdir()
        size = 0
        for years, path in ((years, path) for years in itertools.count() for path in files):
            text = years_earlier(path.read_text(), years)
            size += (folder / f"{years}-{path.name}").write_text(text)
            if size > gigabytes * 1e9:
                break
        box.start()
        began, took = time.time(), seconds(lambda: box.cli("import", folder))
        with closing(sqlite3.connect(box.home.database)) as db:
            sql = """select max(stored_at), count(*), (select count(*) from records) from records
                where session_id and made_by is null and at > (select max(at) from records) - ?"""
            stored_at, number, total = db.execute(sql, [RECENT_SECONDS]).fetchone()
    report("Until the last two weeks are stored, over all", ratio(stored_at - began, took), "0.1x")
    report("  their records", f"{number:,} of {total:,}")


def years_earlier(transcript: str, years: int) -> str:
    transcript = transcript.replace('"sessionId":"', f'"sessionId":"{years}-')
    return re.sub(r'(?<="timestamp":")\d{4}', lambda year: str(int(year[0]) - years), transcript)


if __name__ == "__main__":
    app()
