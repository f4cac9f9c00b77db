"""What the core loop costs: `scripts/python -m bench.core [--records N]`."""

import json
import os
import signal
import uuid

import typer

from bench.corpus import Writer, fill_with_work
from bench.harness import (
    bare_python,
    fire,
    machine,
    medians,
    megabytes,
    ratio,
    relay,
    report,
    seconds,
)
from tests.support.sandbox import Sandbox
from tests.support.stub_model import StubModel


def hooks(box: Sandbox) -> None:
    session, writer = box.session(), Writer(1)
    calls = iter([writer.call(session) for _ in range(300)])

    def start() -> None:
        payload = session.payload("SessionStart", source="startup", session_id=uuid.uuid4().hex)
        assert b"backtrail-context" in fire(box, payload, session.env)

    bare, tool, started = medians(
        bare_python(box), lambda: fire(box, next(calls), session.env), start
    )
    report("Tool hook over a bare interpreter", ratio(tool, bare), "1.4x")
    report("Start hook over a bare interpreter", ratio(started, bare), "2.5x")


def hooks_with_a_frozen_worker(box: Sandbox) -> None:
    session, worker = box.session(), box.start()
    os.kill(worker.pid, signal.SIGSTOP)
    try:
        tool = max(seconds(lambda: session.bash("make", "x" * 2048)) for _ in range(10))
        start = max(seconds(session.start) for _ in range(2))
    finally:
        os.kill(worker.pid, signal.SIGCONT)
    report("Slowest tool hook while the worker is frozen", f"{tool:.2f} s", "1 s")
    report("Slowest start hook while the worker is frozen", f"{start:.2f} s", "5 s")


def tools_and_memory(box: Sandbox) -> None:
    writer = Writer(2)
    with relay(box) as (pid, ask):
        definitions = json.dumps(ask("tools/list")["tools"], separators=(",", ":"))
        for _ in range(50):
            answer = ask("tools/call", name="search", arguments={"query": writer.words(4)})
            assert not answer["isError"]
        used = megabytes(box.home.worker().pid, pid)
    report("Memory of the worker and one relay", f"{used:.0f} MB", "140 MB")
    report("MCP tool definitions", f"{len(definitions):,} characters", "3,000")


def model_cost() -> None:
    model, writer = StubModel(), Writer(3)
    with machine(**model.settings()) as box:
        box.start()
        session = box.session()
        session.prompt(writer.words(40))
        for number in range(100):
            session.bash(f"make step-{number}-of-100", writer.output(2048))
        session.reply(writer.words(100))
        box.cli("flush")
    model.close()
    sent = "".join(request.text for request in model.requests)
    assert all(f"step-{number}-of" in sent for number in range(100))
    measured = f"{len(model.requests)} calls, {len(sent) // 4:,} tokens"
    report("One prompt and 100 tool calls of 2 KB", measured, "5 calls, 50,000 tokens")


def main(records: int = 10_000) -> None:
    with machine(vectors=False) as box:
        fill_with_work(box, records)
        report("Records", f"{sum(box.cli('status', '--json')['counts'].values()):,}")
        hooks(box)
        tools_and_memory(box)
        hooks_with_a_frozen_worker(box)
    model_cost()


if __name__ == "__main__":
    typer.run(main)
