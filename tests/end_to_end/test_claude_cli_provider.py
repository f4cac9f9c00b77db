"""How the nested command is confined. tests/end_to_end/test_claude_code.py runs the real one."""

import json
import os
import signal

import pytest

from tests.support.sandbox import MANIFEST, ROOT, is_gone, wait_for
from tests.support.stub_model import GOOD_ANSWER


@pytest.fixture
def command(box):
    """Stands a shell script in for `claude`."""

    def write(script):
        path = box.folder / "bin" / "claude"
        path.parent.mkdir()
        cannot_name_its_model = 'case "$*" in *--input-format*) exit 1 ;; esac'
        path.write_text(f"#!/bin/sh\n{cannot_name_its_model}\ncd '{box.folder}'\n{script}\n")
        path.chmod(0o755)
        box.env["PATH"] = f"{path.parent}:{box.env['PATH']}"
        box.configure(provider="auto", provider_env={"CLAUDE_CODE_USE_BEDROCK": "1"})

    return write


def test_it_gets_the_chosen_sign_in_and_no_other_and_its_hooks_store_nothing(box, command):
    (box.folder / "answer").write_text(json.dumps({"result": json.dumps(GOOD_ANSWER)}))
    (box.folder / "hook").write_text(MANIFEST["UserPromptSubmit"][0]["hooks"][0]["command"])
    payload = json.dumps(box.session().payload("UserPromptSubmit", prompt="nested"))
    command(f"env >> seen; echo '{payload}' | CLAUDE_PLUGIN_ROOT='{ROOT}' sh hook; cat answer")
    (box.repo / ".env").write_text("ANTHROPIC_API_KEY=unchosen")
    box.cli("start", env={"ANTHROPIC_API_KEY": "unchosen"})
    box.session(ANTHROPIC_API_KEY="unchosen").turn()
    box.cli("flush")
    seen = (box.folder / "seen").read_text()
    assert seen.count("CLAUDE_CODE_USE_BEDROCK=1") == seen.count("\nPATH=") > 0
    assert "unchosen" not in seen
    assert box.titles(type="prompt,bugfix") == ["Fix the cart total", "Cart total ignored quantity"]


def test_a_login_notice_is_a_failure_that_the_next_session_hears_of(box, command):
    command("""echo '{"is_error": true, "result": "Not logged in"}'; exit 1""")
    box.session().turn()
    flushed = box.run("flush", "--timeout", 1.5)
    assert flushed.returncode == 1
    wait_for(lambda: "Not logged in" in box.session().start().line)
    assert box.titles(type="summary") == ["Fix the cart total"]


def test_a_wrong_model_that_shows_only_at_the_start_of_a_call_ends_the_calls(box, command):
    start = json.dumps({"type": "system", "subtype": "init", "model": "claude-opus-5-6"})
    command(f"echo $$ >> pids; echo '{start}'; sleep 999")
    box.session().turn()
    box.session().turn()
    wait_for(lambda: "haiku with claude-opus-5-6" in str(box.cli("status", "--json")["problems"]))
    (pid,) = (box.folder / "pids").read_text().split()
    assert is_gone(int(pid))
    assert box.cli("status", "--json")["model"]["tokens_today"] > 0


PAID = json.dumps({"type": "assistant", "message": {"usage": {"input_tokens": 9000}}})
BUSY = json.dumps({"subtype": "api_retry", "error_status": 529})


@pytest.mark.parametrize(
    ("script", "may_be_charged"),
    [
        ("echo An answer as plain text", True),
        ("exit 0", True),
        (f"echo '{PAID}'; echo Out of memory >&2; exit 1", True),
        (f"echo '{PAID}'; echo '{BUSY}'", True),
        (f"echo '{BUSY}'", False),
        ("echo Unknown option >&2; exit 1", False),
    ],
)
def test_only_a_call_that_is_known_to_be_free_is_booked_so(
    memory, script, may_be_charged, tmp_path
):
    (tmp_path / "claude").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "claude").chmod(0o755)
    memory.configure(provider="claude-cli", provider_env={"PATH": str(tmp_path)})
    memory.session().turn()
    memory.distill()
    assert (memory.facade.status()["model"]["tokens_today"] > 0) == may_be_charged


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_one_child_runs_at_a_time_and_none_outlives_the_worker(box, command, ending):
    command("sleep 999 & echo $$ $! >> pids; sleep 999")
    worker = box.start()
    for _ in range(30):
        box.session().reply("done")
    pids = wait_for(
        lambda: (box.folder / "pids").exists() and (box.folder / "pids").read_text().split()
    )
    assert len(pids) == 2
    os.kill(worker.pid, ending)
    assert wait_for(lambda: all(is_gone(int(pid)) for pid in pids))
