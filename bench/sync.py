"""Sharing through PostgreSQL: `scripts/python -m bench.sync [scramble|sizes]...`."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import psutil

from bench.corpus import Writer
from bench.harness import fire, load, machine, medians, ratio, report, seconds
from tests.support.postgres import Postgres
from tests.support.sandbox import Sandbox
from tests.support.team import Scramble, Team


def scramble(postgres: Postgres, folder: Path) -> None:
    for seed in range(3):
        with closing(Team(postgres, folder / str(seed))) as team:
            run = Scramble(team, replicas=20, seed=seed)
            report(f"20 replicas, seed {seed}", run.run(1000), "0, 0, 0")
            report("  after", dict(run.done))


def observations(number: int) -> Iterator[dict[str, Any]]:
    """A year of them, about 700 bytes each. One in twenty is replaced."""
    writer, now = Writer(), time.time()
    for n in range(number):
        at = time.gmtime(now - (number - n) * 365 * 86_400 / number)
        yield {
            "uid": f"o{n}",
            "kind": "observation",
            "type": "bugfix",
            "made_by": "model",
            "project": "shop",
            "title": writer.words(8),
            "text": writer.words(70),
            "facts": [writer.words(12) for _ in range(2)],
            "files": [writer.path()],
            "created_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", at),
            "superseded_by": f"o{n + 7}" if n % 20 == 0 else None,
        }


def timed(box: Sandbox, *arguments: object) -> tuple[float, float]:
    """The command's seconds, and its most megabytes together with the worker."""
    worker, peak = psutil.Process(box.start().pid), 0
    command = [box.root / "bin" / "backtrail", *arguments]
    began = time.perf_counter()
    process = psutil.Popen(command, env=box.env, cwd=box.repo, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss + worker.memory_info().rss)
        time.sleep(0.05)
    assert process.returncode == 0
    return time.perf_counter() - began, peak / 1e6


def sizes(postgres: Postgres, folder: Path) -> None:
    def member(team: Team, role: str) -> Sandbox:
        box = stack.enter_context(machine(sync_url=team.admit(role), sync_projects=["shop"]))
        subprocess.run(["git", "remote", "add", "origin", "git@example.com:shop"], cwd=box.repo)
        return box

    def idle_sync(box: Sandbox) -> Any:
        return lambda: box.request("POST", "/internal/sync").raise_for_status()

    with ExitStack() as stack:
        readers = []
        for number in (1000, 100_000):
            team = Team(postgres, folder)
            author, reader = member(team, "ana"), member(team, "ben")
            load(author, observations(number), wait=False)
            pushing = seconds(lambda box=author: box.cli("sync", "--yes"))
            author.cli("stop")
            pulling, memory = timed(reader, "sync", "--yes")
            counts = reader.cli("flush", "--timeout", 600, "--json")["counts"]
            assert counts["observation"] == number * 0.95
            readers.append(reader)
        with machine() as plain:
            importing, _ = timed(plain, "import", author.folder / "records.jsonl")
        report("First pull of 100,000, over importing them", ratio(pulling, importing), "2x")
        report("  memory of the command and the worker", f"{memory:.0f} MB", "200 MB")
        report("First push of 100,000", f"{pushing:.0f} s")
        size = team.sql("select pg_total_relation_size('backtrail.records')")[0][0]
        report("The hub's bytes for a record", size // 100_000)
        small, large = medians(*map(idle_sync, readers), rounds=100)
        report("A sync with no changes, at 100,000 over 1,000", ratio(large, small), "2x")
        hooks_meanwhile(member(team, "cy"))


def hooks_meanwhile(box: Sandbox) -> None:
    box.start()
    session, writer = box.session(), Writer(1)
    calls = iter([writer.call(session) for _ in range(410)])
    (idle,) = medians(lambda: fire(box, next(calls), session.env))
    command = [box.root / "bin" / "backtrail", "sync", "--yes"]
    with subprocess.Popen(command, env=box.env, cwd=box.repo, stdout=subprocess.DEVNULL) as pull:
        time.sleep(3)
        (busy,) = medians(lambda: fire(box, next(calls), session.env))
        assert pull.poll() is None
        pull.terminate()
    report("Tool hook during a first pull, over idle", ratio(busy, idle))


if __name__ == "__main__":
    with closing(Postgres()) as server, tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or ("scramble", "sizes"):
            {"scramble": scramble, "sizes": sizes}[name](server, Path(scratch))
