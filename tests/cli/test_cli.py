import json
import subprocess

import pytest

from tests.support.sandbox import wait_for


def test_remember_search_timeline_and_show(box):
    note = box.cli("remember", "Deploys go out on Tuesdays", "--file", "deploy.sh", "--json")
    assert (note["project"], note["origin"], note["files"]) == ("shop", "user", ["deploy.sh"])
    assert box.cli("remember", "x", "--json", env={"CLAUDECODE": "1"})["origin"] == "agent"
    assert box.cli("search", "deploy", "--json") == box.get("/api/search", query="deploy")
    assert "note" in box.cli("status") and "Tuesdays" in box.cli("timeline", "m1", "--yes")
    assert box.cli("show", "#1", "--json") == [note] and "Tuesdays" in box.cli("show", "1")


def test_failure_is_one_sentence(box):
    failures = {
        ("show", "m99"): "m99",
        ("show", "abc"): "abc",
        ("search", "--type", "colour"): "colour",
        ("search", "--limit", "many"): "--limit",
        ("search", "--colour"): "--colour",
        ("remember", "<private>all of it</private>"): "private",
        ("config", "prot", "1"): "port",
        ("config", "port", "-1"): "port",
        ("config", "provider", "gpt"): "claude-cli",
        ("pause", "--project", "nope"): "nope",
        ("uninstall",): "--yes",
        ("frobnicate",): "frobnicate",
    }
    for arguments, named in failures.items():
        done = box.run(*arguments)
        assert done.returncode != 0 and done.stdout == "", arguments
        assert named in done.stderr and done.stderr.count("\n") == 1, done.stderr


def test_config_changes_one_key_and_keeps_the_rest(box):
    box.home.settings.write_text('\ufeff{"port": 0, "form_the_future": 1}')
    box.cli("config", "skip_tools", "Read, Glob")
    box.cli("config", "api_key", "-", input="made-up-key\n")
    assert box.cli("config", "skip_tools", "--json") == ["Read", "Glob"]
    assert "made-up-key" not in box.cli("config")
    box.cli("config", "skip_tools", "--unset")
    saved = json.loads(box.home.settings.read_text())
    assert saved == {"port": 0, "form_the_future": 1, "api_key": "made-up-key"}


def test_broken_settings_are_reported_and_never_overwritten(box):
    box.start()
    box.home.settings.write_text(broken := '{"provider": "none",}')
    assert box.run("config", "hints", "false").returncode == 1
    box.session().prompt("still kept")
    assert "settings.json cannot be read" in box.session().start().line
    assert box.titles() == ["still kept"] and box.home.settings.read_text() == broken


def test_start_and_stop(box):
    first = box.cli("status", "--json")
    assert (first["url"], first["pending"], first["problems"]) == (box.url, 0, [])
    assert box.cli("start", "--json")["pid"] == first["pid"]
    assert "already" in box.run("serve").stderr
    assert box.cli("stop") == "Stopped.\n" and box.home.worker() is None


@pytest.mark.parametrize(("command", "budget"), [("serve", 7), ("start", 500_000)])
def test_only_serve_takes_settings_from_the_environment(box, command, budget):
    env = box.env | {"BACKTRAIL_DAILY_TOKEN_BUDGET": "7"}
    with subprocess.Popen([box.root / "bin" / "backtrail", command], env=env):
        wait_for(box.home.worker)
        model = box.cli("status", "--json")["model"]
        box.cli("stop")
    assert model["daily_token_budget"] == budget


def test_the_demo_prints_what_the_next_session_is_told_and_leaves_nothing(box):
    scratch = box.folder / "tmp"
    scratch.mkdir()
    printed = box.cli("demo", env={"TMPDIR": str(scratch)})
    told = printed[printed.index("<backtrail-context>") :]
    assert "Make the handler idempotent" in told and "PAYMENTS_API_KEY=[redacted]" in told
    assert "Juniper" not in told
    assert list(scratch.iterdir()) == [] and not box.home.database.exists()
