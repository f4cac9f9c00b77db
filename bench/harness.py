"""A scratch machine to measure on, and a table to print the figures in."""

import json
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import psutil

from backtrail.search import ranking
from tests.support.sandbox import Sandbox, download_settings, ready_cache


@contextmanager
def machine(**settings: Any) -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory(prefix="backtrail-bench-") as scratch:
        box = Sandbox(Path(scratch) / "box", ready_cache(Path(scratch) / "cache"))
        box.configure(**settings)
        box.env |= download_settings()
        try:
            yield box
        finally:
            box.close()


def load(box: Sandbox, records: Iterable[dict[str, Any]], wait: bool = True) -> None:
    """Through the public import."""
    path = box.folder / "records.jsonl"
    with path.open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    assert not box.cli("import", path, "--json")["errors"]
    if wait:
        assert not box.cli("flush", "--timeout", 7200, "--json")["problems"]


def report(what: str, measured: object, target: object = "") -> None:
    print(f"{what:<72}{measured!s:<34}{target and f'target: {target}'}", flush=True)


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def cpu_seconds(box: Sandbox, action: Callable[[], object]) -> float:
    """Of this process, those that it waits for and the worker. A busy machine changes it little."""

    def used() -> tuple[float, int | None, float]:
        ended, worker = resource.getrusage(resource.RUSAGE_CHILDREN), box.home.worker()
        # This is Linux's id for the CPU clock of a process.
        workers = time.clock_gettime(~worker.pid << 3 | 2) if worker else 0
        return time.process_time() + ended.ru_utime + ended.ru_stime, worker and worker.pid, workers

    own, pid, workers = used()
    action()
    own_now, pid_now, workers_now = used()
    return own_now - own + workers_now - (workers if pid == pid_now else 0)


def medians(*actions: Callable[[], object], rounds: int = 200, warm_up: int = 5) -> list[float]:
    """The actions take turns, so that a busy moment falls on all of them alike."""
    times = [[seconds(action) for action in actions] for _ in range(rounds + warm_up)]
    return [statistics.median(column) for column in zip(*times[warm_up:], strict=True)]


def ratio(measured: float, base: float) -> str:
    return f"{measured / base:.2f}x ({measured * 1000:.1f} / {base * 1000:.1f} ms)"


def bare_python(box: Sandbox) -> Callable[[], object]:
    """The interpreter that the hooks use, doing nothing."""
    command = ["python3", "-I", "-S", "-c", "pass"]
    return lambda: subprocess.run(command, env=box.env, input=b"", capture_output=True)


def fire(box: Sandbox, payload: dict[str, Any], env: dict[str, str]) -> bytes:
    process = box.hook_process(payload["hook_event_name"], env)
    return bytes(process.communicate(json.dumps(payload).encode())[0])


def megabytes(*pids: int) -> float:
    """The resident memory of these processes and all their descendants."""
    parents = list(map(psutil.Process, pids))
    family = [*parents, *(child for parent in parents for child in parent.children(True))]
    return sum(process.memory_info().rss for process in family) / 1e6


@contextmanager
def relay(box: Sandbox) -> Iterator[tuple[int, Callable[..., Any]]]:
    """A session's MCP server: its pid, and a function that sends it a request."""
    command = [box.root / "bin" / "backtrail", "mcp"]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=box.env, cwd=box.repo, text=True, **pipes) as process:

        def ask(method: str, **params: Any) -> Any:
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(request), file=process.stdin, flush=True)
            assert process.stdout
            return json.loads(process.stdout.readline())["result"]

        yield process.pid, ask


def each_signal_off() -> Iterator[str]:
    """Yield the name of each signal of search, while it is switched off in this process."""
    all_on = ranking.WEIGHTS
    for signal in fields(all_on):
        ranking.WEIGHTS = replace(all_on, **{signal.name: 0})
        yield signal.name
    ranking.WEIGHTS = all_on
