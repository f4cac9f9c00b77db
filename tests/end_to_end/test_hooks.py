"""The real hooks with a real worker, which they start, find stalled or outlive."""

import json
import os
import signal
import time

import pytest

from backtrail.events import spool
from tests.support.sandbox import MANIFEST, ROOT, wait_for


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
        session.prompt("count stock once")
        session.reply("only")
        wait_for(lambda: len(spool.waiting(box.home)) == 2)
    finally:
        os.kill(worker.pid, signal.SIGCONT)
    box.cli("flush")
    assert box.titles(type="prompt,reply") == ["count stock once", "only"]
    assert len(box.titles(type="summary")) == 1


def test_the_worker_outlives_a_cancelled_hook_and_finishes_the_turn(box):
    session = box.session()
    payload = session.payload("Stop", last_assistant_message="Refunds round down to cents.")
    process = box.hook_process("Stop", session.env, start_new_session=True)
    process.communicate(json.dumps(payload).encode())
    wait_for(lambda: spool.waiting(box.home) or box.home.worker())
    with pytest.raises(ProcessLookupError):
        wait_for(lambda: os.killpg(process.pid, 0))  # nothing of ours stays in the hook's group
    wait_for(box.home.worker)
    assert wait_for(lambda: box.titles(type="summary"))


def test_the_start_line_names_the_viewers_port(box):
    assert f":{box.start().port}" in box.session().start().line
