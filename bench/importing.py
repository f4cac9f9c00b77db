"""What importing transcripts costs: `scripts/python -m bench.importing CLONE`.

CLONE is a repository that keeps its sessions on a branch, as for `bench.replay`.
"""

import json
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from bench.corpus import Writer
from bench.harness import fire, machine, medians, megabytes, ratio, report, seconds
from bench.replay import corpus
from tests.support.sandbox import Sandbox


def written(sessions: list[corpus.Session], folder: Path) -> Path:
    folder.mkdir()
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


def one_import(sessions: list[corpus.Session]) -> None:
    with machine() as box:
        folder, worker, peak = written(sessions, box.folder / "history"), box.start(), 0.0
        began, process = time.perf_counter(), started(box, folder)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, megabytes(process.pid, worker.pid))
            time.sleep(0.2)
        took = time.perf_counter() - began
        assert process.returncode == 0
        briefing = box.cli("context", "--project", Path(sessions[0].cwd).name)
        size = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
        (bare,) = medians(lambda: parse(folder), rounds=3)
        report(f"Importing {size:.0f} MB, over parsing its JSON", ratio(took, bare), "7x")
        report("  memory of the command, its reader and the worker", f"{peak:.0f} MB")
        again = seconds(lambda: box.cli("import", folder))
        report("  the same files again, over the first time", ratio(again, took), "0.1x")
        headings = [line[:30] for line in briefing.splitlines() if line.endswith(":")]
        report("  the briefing, as it ends", "; ".join(headings))


def hooks_meanwhile(sessions: list[corpus.Session]) -> None:
    with machine() as box:
        box.start()
        session, writer = box.session(), Writer(1)
        calls = iter([writer.call(session) for _ in range(410)])
        (idle,) = medians(lambda: fire(box, next(calls), session.env))
        with started(box, written(sessions, box.folder / "history")) as process:
            time.sleep(2)
            (busy,) = medians(lambda: fire(box, next(calls), session.env), rounds=100)
            assert process.poll() is None
            process.send_signal(signal.SIGINT)
    report("Tool hook during an import, over idle", ratio(busy, idle), "1.5x")


if __name__ == "__main__":
    found = corpus.sessions(Path(sys.argv[1]), "commonest")
    one_import(found)
    hooks_meanwhile(found)
