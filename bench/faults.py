"""Long runs: `scripts/python -m bench.faults kills|storm|crowd|soak|encryption...`."""

import json
import statistics
import time
import uuid

import psutil
import typer

from bench.corpus import Writer
from bench.harness import fire, load, machine, medians, ratio, report
from bench.search import records, through_http
from tests.support.faults import FAULTS, Storm
from tests.support.payloads import Session
from tests.support.sandbox import Sandbox
from tests.support.stub_model import StubModel


def weather(sessions: int, turns: int, faults: list[str], has_children: bool = False) -> None:
    model = StubModel()
    with machine(vectors=has_children) as box:
        storm = Storm(box, model, seed=2)
        if has_children:
            storm.use_a_provider_process()
        outcome = storm.run(sessions, turns, faults)
    model.close()
    times = outcome.hook_seconds
    report(f"{len(times):,} events from {sessions} sessions", outcome)
    p99 = statistics.quantiles(times, n=100)[-1]
    report(
        "  hooks",
        f"median {statistics.median(times):.2f} s, p99 {p99:.2f} s, most {max(times):.2f} s",
    )


def soak(step: int) -> None:
    """Posted as the hook posts them, without a process for each."""
    with machine() as box:
        worker, writer, sent = box.start(), Writer(), 0

        def deliver(payload: dict[str, object], env: dict[str, str]) -> None:
            fields = {"id": uuid.uuid4().hex, "at": time.time(), **env}
            envelope = "".join(f"{name}={value}\0" for name, value in fields.items()) + "\0"
            answer = worker.post(
                "/hook", (envelope + json.dumps(payload)).encode(), time.monotonic() + 30
            )
            assert answer is not None

        process = psutil.Process(worker.pid)
        for goal in range(step, 5 * step + 1, step):
            while sent < goal:
                session = Session(deliver, box.repo)
                for _ in range(5):
                    writer.turn(session)
                session.end()
                sent += 41
            size = sum(path.stat().st_size for path in box.home.path.glob("backtrail.db*"))
            used = f"{process.memory_info().rss / 1e6:.0f} MB, {process.num_fds()} files"
            report(f"After {sent:,} events", f"{used}, {size / sent:,.0f} bytes an event")


def encryption() -> None:
    def hooking(box: Sandbox) -> object:
        session, writer = box.session(), Writer(1)
        calls = iter([writer.call(session) for _ in range(205)])
        return lambda: fire(box, next(calls), session.env)

    with machine(vectors=True) as plain, machine(vectors=True, key_file="key") as encrypted:
        load(plain, records(10_000))
        encrypted.cli("restore", plain.cli("backup").strip(), "--yes")
        encrypted.cli("encrypt")
        encrypted.cli("flush", "--timeout", 600)
        for what, action in (("Search", through_http), ("Tool hook", hooking)):
            without, with_it = medians(action(plain), action(encrypted))
            report(f"{what} with encryption, over without", ratio(with_it, without), "1.3x")


def main(runs: list[str], scale: float = 1) -> None:
    """`scale` shortens or lengthens `kills` and `soak`."""
    known = {
        "kills": lambda: weather(8, round(250 * scale), ["kill_worker"] * round(200 * scale)),
        "storm": lambda: weather(8, 20, FAULTS * 3, has_children=True),
        "crowd": lambda: weather(32, 10, []),
        "soak": lambda: soak(round(20_000 * scale)),
        "encryption": encryption,
    }
    for name in runs:
        known[name]()


if __name__ == "__main__":
    typer.run(main)
