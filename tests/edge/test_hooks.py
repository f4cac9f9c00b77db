"""Whatever happens, the manifest's commands exit 0 with clean output, and lose nothing.

`Sandbox.hook` checks the status and the output. How long they take is measured in bench/.
"""

import fcntl
import json
import os
import shutil
import socket
import subprocess
import threading
from contextlib import closing, contextmanager, nullcontext

import pytest

from backtrail.base.rendezvous import version_at
from backtrail.events import spool
from tests.support.memory import Memory
from tests.support.sandbox import ROOT, files_holding, wait_for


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
    memory = Memory(box.folder / "later", box.home)
    with closing(memory.facade):
        memory.facade.background.tick()
        assert memory.texts() == ["keep me"]


@pytest.mark.parametrize("is_enforcing", [False, True])
def test_python_starts_before_a_call_only_if_a_lesson_is_enforced(box, is_enforcing):
    (python := box.folder / "python").write_text(f"#!/bin/sh\ntouch {box.folder}/started\n")
    python.chmod(0o700)
    (box.home.state / "python").write_text(f"{python}\n")
    if is_enforcing:
        box.home.enforced.touch()
    assert box.session(BACKTRAIL_HOME="~/.backtrail").before("Bash", command="ls").raw == {}
    assert (box.folder / "started").exists() == is_enforcing


@pytest.mark.parametrize("worker", ["none", "silent"])
def test_a_pending_call_that_no_worker_answers_for_passes_and_is_not_kept(box, worker):
    box.home.enforced.touch()
    with broken_worker(box, None) if worker == "silent" else nullcontext():
        assert box.session().before("Bash", command="echo quince").raw == {}
    assert (files_holding(box.home.path, "quince"), spool.missed(box.home)) == ([], [])


def test_stdin_that_stays_open_does_not_hold_the_hook(fronts):
    fronts.start()
    session = fronts.session()
    with fronts.hook_process("UserPromptSubmit", session.env) as process:
        process.stdin.write(json.dumps(session.payload("UserPromptSubmit", prompt="hi")).encode())
        process.stdin.flush()
        assert process.wait(30) == 0
    assert wait_for(fronts.titles) == ["hi"]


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


def test_the_first_start_line_says_who_pays_and_how_to_stop_it(fronts, model):
    fronts.configure(**model.settings(), daily_token_budget=1234567)
    first = fronts.session().start()
    assert first.context == ""
    assert "\n" not in first.line
    for part in ("key for 127.0.0.1", "1,234,567", "config provider none", "backtrail install"):
        assert part in first.line
    assert "charged" not in fronts.session().start().line


@pytest.fixture
def worked(fronts, model):
    fronts.configure(**model.settings())
    fronts.session().turn()
    fronts.cli("flush")
    return fronts


def test_the_start_line_says_what_was_recalled(worked):
    started = worked.session().start()
    assert "recalled 2 records " in started.line
    assert "Mend the cart's total" in started.context


def test_a_resumed_session_is_told_nothing_again(worked):
    assert worked.session().start("resume").context == ""


def test_a_budget_of_no_tokens_turns_the_context_off(worked):
    worked.configure(context_tokens=0)
    assert worked.session().start().context == ""
