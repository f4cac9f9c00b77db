"""Whatever happens, the manifest's commands exit 0 with clean output, and lose nothing.

`Sandbox.hook` checks the status and the output. How long they take is measured in bench/.
"""

import fcntl
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest

from backtrail.base.rendezvous import version_at
from backtrail.events import spool
from tests.support.sandbox import MANIFEST, ROOT, wait_for


@contextmanager
def broken_worker(box, treat):
    """It holds the address file as a worker does, and gives each connection to `treat`."""
    with socket.create_server(("127.0.0.1", 0)) as server, box.home.address.open("w") as address:
        fcntl.flock(address, fcntl.LOCK_EX)
        print(server.getsockname()[1], os.getpid(), version_at(), file=address, flush=True)
        box.home.token.write_text("t" * 32)
        if treat:
            threading.Thread(target=lambda: treat(server.accept()[0]), daemon=True).start()
        yield


def answer_with(data):
    return lambda connection: (
        connection.recv(1 << 16),
        connection.sendall(data),
        connection.close(),
    )


@pytest.mark.parametrize(
    "treat",
    [
        None,
        socket.socket.close,
        answer_with(b"HTTP/1.1 500 Oops\r\ncontent-length: 4\r\n\r\noops"),
        answer_with(b'HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{"half'),
    ],
    ids=["silent", "drops", "errs", "breaks off"],
)
def test_an_event_that_the_worker_does_not_take_is_spooled(box, treat):
    with broken_worker(box, treat):
        assert box.session().prompt("keep me").raw == {}
        wait_for(lambda: spool.waiting(box.home))
    box.start()
    assert box.titles() == ["keep me"]


@pytest.mark.parametrize("has_worker", [True, False])
def test_bad_input_is_reported_at_the_next_start(box, has_worker):
    if has_worker:
        box.start()
    for event in MANIFEST:
        assert box.hook(b'{"session_id":', event=event).raw == {}
    for data in (b"", b"[]", b"\xff\xfe", b'{"hook_event_name": "Stop"}'):
        assert box.hook(data, event="Stop").raw == {}
    box.start()
    assert "not valid JSON" in box.session().start().line
    assert "Missed" not in box.session().start().line


def test_the_two_hundredth_failure_is_like_the_first(box):
    box.start()
    assert all(box.hook(b"{", event="Stop").raw == {} for _ in range(200))
    assert "Missed 200 events" in box.cli("status")


def test_stdin_that_stays_open_does_not_hold_the_hook(box):
    box.start()
    session = box.session()
    with box.hook_process("UserPromptSubmit", session.env) as process:
        process.stdin.write(json.dumps(session.payload("UserPromptSubmit", prompt="hi")).encode())
        process.stdin.flush()
        assert process.wait(30) == 0
    assert wait_for(box.titles) == ["hi"]


@pytest.mark.parametrize("has_worker", [True, False])
@pytest.mark.parametrize("first_part", [0, 20, 200_000], ids=["nothing", "a little", "much"])
def test_input_that_comes_slowly_is_not_lost(box, has_worker, first_part):
    if has_worker:
        box.start()
    session = box.session()
    data = json.dumps(session.payload("UserPromptSubmit", prompt="slow " * 76_000)).encode()
    with box.hook_process("UserPromptSubmit", session.env) as process:
        process.stdin.write(data[:first_part])
        process.stdin.flush()
        time.sleep(1.2)
        process.stdin.write(data[first_part:])
    wait_for(box.home.worker)
    assert len(wait_for(box.titles)) == 1
    assert spool.missed(box.home) == []


def test_the_hook_outlasts_a_stall_in_a_long_input(box):
    """Claude Code closes the pipe when the hook ends, and drops what it has not written."""
    with box.hook_process("PostToolUse") as process:
        process.stdin.write(b'{"tool_response": "' + b"x" * 200_000)
        process.stdin.flush()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1.5)


@pytest.mark.parametrize("missing", ["hooks/stop.py", "hooks/launch.sh", "worker", "."])
def test_a_plugin_folder_with_parts_missing_blocks_nothing(box, missing):
    box.root = shutil.copytree(
        ROOT, box.folder / "plugin", ignore=shutil.ignore_patterns(".git", "tests", ".*_cache")
    )
    subprocess.run(["rm", "-r", (box.root / missing).resolve()], check=True)
    process = box.hook_process("Stop")
    assert (process.communicate(b"{}")[0], process.returncode) == (b"", 0)


def test_hooks_work_in_awkward_surroundings(box):
    box.root = box.folder / "Ada's $plug in"
    box.root.symlink_to(ROOT)
    (box.folder / "json.py").write_text("raise SystemExit(2)")
    box.env |= {"PYTHONPATH": str(box.folder), "PYTHONHOME": "/nowhere", "VIRTUAL_ENV": "/nowhere"}
    box.env |= {"PYTHONIOENCODING": "cp1252", "LC_ALL": "C", "http_proxy": "http://127.0.0.1:9"}
    session = box.session()
    session.prompt("Đà Nẵng 日志")
    wait_for(box.home.worker)
    session.bash("echo", "half a face \ud83d")
    session.send("Stop", transcript_path="/nowhere.jsonl", last_assistant_message="好")
    assert "Đà Nẵng 日志" in box.session().start().context
    assert "half a face \ufffd" in box.cli("show", "m2")


def test_a_stalled_worker_stores_the_event_once(box):
    worker, session = box.start(), box.session()
    os.kill(worker.pid, signal.SIGSTOP)
    try:
        session.prompt("once")
        session.reply("only")
        wait_for(lambda: len(spool.waiting(box.home)) == 2)
    finally:
        os.kill(worker.pid, signal.SIGCONT)
    box.cli("flush")
    assert box.titles(type="prompt,reply") == ["once", "only"]
    assert len(box.titles(type="summary")) == 1


def test_the_worker_outlives_a_cancelled_hook_and_finishes_the_turn(box):
    session = box.session()
    payload = session.payload("Stop", last_assistant_message="All done.")
    process = box.hook_process("Stop", session.env, start_new_session=True)
    process.communicate(json.dumps(payload).encode())
    wait_for(lambda: spool.waiting(box.home) or box.home.worker())
    with pytest.raises(ProcessLookupError):
        wait_for(lambda: os.killpg(process.pid, 0))  # nothing of ours stays in the hook's group
    wait_for(box.home.worker)
    assert wait_for(lambda: box.titles(type="summary"))


def test_the_start_line(box, model):
    box.configure(**model.settings(), daily_token_budget=1234567)
    box.start()
    first = box.session().start()
    assert first.context == "" and "\n" not in first.line
    for part in ("127.0.0.1 key", "1,234,567", "config provider none", "backtrail install"):
        assert part in first.line
    box.session().turn()
    box.cli("flush")
    second = box.session().start()
    assert "recalled 2 records" in second.line and f":{box.home.worker().port}" in second.line
    assert "charged" not in second.line and "Cart total" in second.context
    assert box.session().start("resume").context == ""
    box.configure(context_tokens=0)
    assert box.session().start().context == ""


def test_the_edge_needs_only_the_standard_library_and_the_fast_path_hardly_that():
    script = f"""if True:
        import sys; sys.path.insert(0, {str(ROOT / "worker")!r})
        import backtrail.edge.hook
        assert not {{"os", "re", "json", "socket", "typing"}} & set(sys.modules)
        import importlib, pkgutil, backtrail.edge as edge
        for module in pkgutil.walk_packages(edge.__path__, "backtrail.edge."):
            importlib.import_module(module.name)
    """
    subprocess.run([sys.executable, "-I", "-S", "-c", script], check=True)
