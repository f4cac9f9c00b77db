"""The commands that start and stop processes."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from backtrail.edge import quick_command
from backtrail.launch import release
from tests.support.sandbox import ROOT, wait_for


def test_start_and_stop(box):
    first = box.cli("status", "--json")
    assert (first["url"], first["pending"], first["problems"]) == (box.url, 0, [])
    assert box.cli("start", "--json")["pid"] == first["pid"]
    assert "already" in box.run("serve").stderr
    assert box.cli("stop") == "Stopped.\n"
    assert box.home.worker() is None


@pytest.mark.parametrize(("command", "budget"), [("serve", 7), ("start", 500_000)])
def test_only_serve_takes_settings_from_the_environment(box, command, budget):
    env = box.env | {"BACKTRAIL_DAILY_TOKEN_BUDGET": "7"}
    with subprocess.Popen([box.root / "bin" / "backtrail", command], env=env):
        wait_for(box.home.worker)
        model = box.cli("status", "--json")["model"]
        box.cli("stop")
    assert model["daily_token_budget"] == budget


def test_the_demo_stops_the_next_session_from_the_same_mistake_and_leaves_nothing(box):
    scratch = box.folder / "tmp"
    scratch.mkdir()
    printed = box.cli("demo", env={"TMPDIR": str(scratch), "CLAUDECODE": "1"})
    told = printed[printed.index("<backtrail-context>") :]
    assert "Make the handler idempotent" in told
    assert re.search(r"`pytest` failed .* `uv run pytest`", told)
    assert "recorded in advance" in printed and "and fired in 2 of 3 turns" in printed
    assert told.count("Backtrail reminds") == told.count("Backtrail denies") == 1
    assert "config.py changed, and config.example.py did not" in told
    assert "PAYMENTS_API_KEY=[redacted]" in told
    assert "Juniper" not in told
    shown = re.search(r"(?s)```text\n(.*?)```", (ROOT / "README.md").read_text("utf-8"))[1]
    for part in re.split(r"(?m)^…\n", shown):
        assert without_ids_and_dates(part) in without_ids_and_dates(printed)
    assert list(scratch.iterdir()) == []
    assert not box.home.database.exists()


def without_ids_and_dates(text):
    return re.sub(r"\bm\d+\b|\d{4}-\d\d-\d\d(?: \d\d:\d\d)?", "_", text)


@pytest.mark.parametrize(("arguments", "status"), [(("show", "m99"), 1), (("frobnicate",), 2)])
def test_a_failure_ends_the_process_with_one_sentence(box, arguments, status):
    done = box.run(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1)


IN_THE_WORKER = [
    ("search", "café", "ü&", "--limit", "1"),
    ("timeline", "m1", "--json"),
    ("show", "m1"),
    ("lessons", "--markdown", "-p", "*"),
    ("threads",),
    ("sessions",),
    ("why", "README.md"),
    ("context",),
    ("status",),
    ("remember", "The café opens at nine"),
    ("pin", "m1"),
    ("unpin", "m1", "-y"),
    ("review",),
    ("projects",),
    ("config", "hints", "false"),
    ("start",),
    ("pause", "-p", "shop"),
    ("resume",),
    ("flush",),
]
FAILING_OR_HELPING = [("show", "m1", "m77"), ("pin", "--colour"), ("import", "-h"), ()]


def test_the_worker_runs_a_command_as_the_command_line_does(box):
    assert {command[0] for command in IN_THE_WORKER} | {"open"} == set(quick_command.COMMANDS)
    box.cli("remember", "The café opens at nine")
    (box.repo / "README.md").touch()
    for command in IN_THE_WORKER + FAILING_OR_HELPING:
        # With this cache, the command line would first have to be built.
        quick = box.run(*command, env={"BACKTRAIL_CACHE": str(box.folder / "none")})
        own = [*release.command("cli", Path(sys.executable)), *command]
        slow = subprocess.run(own, cwd=box.repo, env=box.env, capture_output=True, text=True)
        assert (quick.stdout, quick.stderr) == (slow.stdout, slow.stderr)
        assert quick.returncode == slow.returncode
        assert quick.returncode == 0 or command in FAILING_OR_HELPING
        assert quick.stdout or quick.stderr
        assert not (box.folder / "none").exists()


@pytest.mark.skipif(not psutil.POSIX, reason="needs a pseudo-terminal")
@pytest.mark.parametrize("has_worker", [True, False])
def test_open_hands_a_link_that_signs_in_to_the_users_browser(box, has_worker):
    browser, opened = box.folder / "browser", box.folder / "opened"
    browser.write_text(f'#!/bin/sh\necho "$1" >> {opened}\n')
    browser.chmod(0o755)
    if has_worker:
        box.start()
    with open((ends := os.openpty())[0], "rb", 0) as screen, open(ends[1], "wb") as terminal:
        command, env = [box.root / "bin" / "backtrail", "open"], box.env | {"BROWSER": str(browser)}
        subprocess.run(command, env=env, stdout=terminal, check=True)
        assert screen.readline().decode().split() == opened.read_text().split()
    assert "/?key=" in opened.read_text()


def test_stop_needs_no_environment(box):
    box.start()
    assert box.cli("stop", env={"BACKTRAIL_CACHE": str(box.folder / "none")}) == "Stopped.\n"
    assert not (box.folder / "none").exists()


def test_an_agent_stays_an_agent_when_the_worker_runs_its_command(box):
    box.cli("remember", "The shop opens at nine")
    assert "once a person approves" in box.cli("pin", "m1", env={"CLAUDECODE": "1"})


def test_a_command_that_reads_stdin_is_handed_back_by_the_worker(box):
    box.start()
    assert box.cli("config", "language", "-", input="Welsh\n") == "language = Welsh\n"


def test_pausing_works_beside_a_worker_that_hangs(box):
    worker = psutil.Process(box.start().pid)
    worker.suspend()
    try:
        assert box.cli("pause").startswith("Paused: everything")
    finally:
        worker.resume()


@pytest.mark.parametrize("body", [b"", b"/\0user\0wide\0status", b"/\0user\x000\0stop"])
def test_the_worker_runs_no_other_command(box, body):
    box.start()
    assert box.request("POST", "/internal/command", content=body).content == b""


@pytest.mark.skipif(not psutil.LINUX, reason="needs Linux, to list what a process has loaded")
def test_the_relays_calls_do_not_load_the_mcp_package(box):
    def is_loaded():
        maps = psutil.Process(box.start().pid).memory_maps()
        return any("cryptography" in one.path for one in maps)  # which only `mcp` imports

    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "search"}}
    box.start()
    assert "Evidence: none" in box.run("mcp", input=json.dumps(call)).stdout
    nameless = box.run("mcp", input=json.dumps(call | {"params": None})).stdout
    assert json.loads(nameless)["error"]["code"] == -32602
    assert not is_loaded()
    box.request("POST", "/mcp", json=call)
    assert is_loaded()
