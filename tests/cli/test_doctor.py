"""Each check, with its subject broken."""

import json
import shutil
import socket
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from backtrail.base.files import write_file
from backtrail.cli.doctor import machine_checks, worker_checks
from backtrail.events import spool


def findings(fronts, *options):
    done = fronts.run("doctor", "--json", *options)
    rows = json.loads(done.stdout)
    assert done.returncode == any(row["status"] == "FAIL" for row in rows)
    assert all(row["remedy"] for row in rows if row["status"] != "PASS")
    return {row["check"]: row["status"] for row in rows if row["status"] != "PASS"}


def claude_lists(fronts, **plugin):
    (script := fronts.folder / "bin" / "claude").parent.mkdir()
    script.write_text(f"#!/bin/sh\necho '{json.dumps([{'id': 'backtrail@backtrail', **plugin}])}'")
    script.chmod(0o755)
    fronts.env["PATH"] = f"{script.parent}:{fronts.env['PATH']}"


def test_a_sound_installation_passes_and_the_probe_leaves_nothing(fronts):
    fronts.cli("install", "--agent", "qwen")
    assert findings(fronts) == {}
    assert fronts.titles() == []
    assert fronts.cli("projects", "--json") == []


def test_every_agent_that_has_the_hooks_is_named(fronts):
    for agent in ("cursor", "gemini"):
        fronts.cli("install", "--agent", agent)
    printed = fronts.cli("doctor", env={"GEMINI_CLI_TRUST_WORKSPACE": "true"})
    assert ("in Cursor" in printed, "in Gemini CLI" in printed) == (True, True)


def plugin_check(fronts):
    (row,) = (
        r for r in json.loads(fronts.run("doctor", "--json").stdout) if r["check"] == "plugin"
    )
    return row


@pytest.mark.parametrize(
    ("agent", "file", "text", "status"),
    [
        ("gemini", "home/.gemini/settings.json", '{"hooksConfig": {"enabled": false}}', "FAIL"),
        ("gemini", "shop/.gemini/settings.json", '{"hooksConfig": {"enabled": false}}', "FAIL"),
        (
            "gemini",
            "home/.gemini/settings.json",
            '{"hooksConfig": {"disabled": ["backtrail"]}}',
            "FAIL",
        ),
        ("qwen", "home/.qwen/settings.json", '{"disableAllHooks": true} // for now', "FAIL"),
        ("qwen", "shop/.qwen/settings.json", '{"disableAllHooks": true}', "FAIL"),
        ("copilot", "home/.copilot/settings.json", '{"disableAllHooks": true}', "WARN"),
        ("copilot", "shop/.github/copilot/settings.json", '{"disableAllHooks": true}', "WARN"),
        ("codex", "home/.codex/config.toml", "[features]\nhooks = false", "FAIL"),
        ("codex", "home/.codex/config.toml", "features.codex_hooks = false", "FAIL"),
    ],
)
def test_a_setting_that_turns_the_hooks_off_is_named(fronts, agent, file, text, status):
    fronts.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    write_file(fronts.folder / file, text)
    fronts.cli("install", "--agent", agent)
    found = plugin_check(fronts)
    assert (found["status"], str(fronts.folder / file) in found["remedy"]) == (status, True)


def test_a_project_may_turn_claude_codes_hooks_off_and_on(fronts):
    claude_lists(fronts, enabled=True)
    write_file(fronts.repo / ".claude" / "settings.json", '{"disableAllHooks": true}')
    assert "runs no hooks" in plugin_check(fronts)["detail"]
    write_file(fronts.repo / ".claude" / "settings.local.json", '{"disableAllHooks": false}')
    assert "runs no hooks" not in plugin_check(fronts)["detail"]


def test_a_hook_file_that_no_longer_parses_fails(fronts):
    fronts.cli("install", "--agent", "cursor")
    path = fronts.user_home / ".cursor" / "hooks.json"
    path.write_text(path.read_text() + "}")
    assert plugin_check(fronts)["status"] == "FAIL"


def test_what_is_safe_to_mend_is_mended(fronts):
    fronts.cli("remember", "Tuesdays")
    fronts.home.token.chmod(0o644)
    with closing(sqlite3.connect(fronts.home.database)) as db, db:
        db.execute("insert into records_fts (records_fts) values ('delete-all')")
    assert findings(fronts) == {"plugin": "WARN", "file modes": "WARN", "full text index": "FAIL"}
    assert findings(fronts, "--fix") == {"plugin": "WARN"}
    assert "Tuesdays" in fronts.cli("search", "tuesday")


def test_much_that_is_wrong_at_once(fronts, model, monkeypatch):
    monkeypatch.setattr(worker_checks, "PROBE_SECONDS", 0)  # the broken hooks send nothing
    model.answers = [401]
    (fronts.user_home / ".claude").mkdir()
    (fronts.user_home / ".claude" / "settings.json").write_text(
        '{"enabledPlugins": {"claude-mem@x": true}}'
    )
    (broken := fronts.folder / "plugin").mkdir()
    shutil.copytree(fronts.root / "hooks", broken / "hooks")
    claude_lists(fronts, enabled=False, version="0.0.1", installPath=str(broken))
    spool.note_missed(fronts.home, "the spool was full")
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        fronts.configure(**model.settings(), port=stranger.getsockname()[1], daily_token_budget=0)
        fronts.configure(vectors=True, embedding_model="/nowhere", hints="perhaps")
        assert findings(fronts) == {
            **dict.fromkeys(["plugin", "settings", "provider", "round trip"], "FAIL"),
            **dict.fromkeys(
                ["claude mem", "worker", "versions", "vector index", "queue", "budget"], "WARN"
            ),
        }


def test_a_damaged_database(fronts):
    fronts.cli("remember", "Tuesdays")
    fronts.cli("backup")
    fronts.cli("stop")
    with closing(sqlite3.connect(fronts.home.database)) as db:
        sql = "select rootpage from sqlite_master where name = 'record_sources_by_source'"
        (page,) = db.execute(sql).fetchone()
    with fronts.home.database.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"noise" * 100)
    assert findings(fronts)["database"] == "FAIL"
    findings(fronts, "--fix")
    assert "database" not in findings(fronts)
    assert "Tuesdays" in fronts.cli("search")


def test_a_repository_that_git_refuses_is_named_with_gits_remedy(memory, monkeypatch, tmp_path):
    memory.session().start()
    monkeypatch.chdir(tmp_path)
    assert machine_checks.git(memory.home).status == "PASS"
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    found = machine_checks.git(memory.home)
    assert found.status == "WARN"
    assert f"git config --global --add safe.directory {memory.repo}" in found.remedy


def test_a_missing_library_and_a_full_disk(memory, monkeypatch):
    monkeypatch.setattr(machine_checks, "LIBRARIES", ["no_such_library"])
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    assert machine_checks.environment(memory.home).status == "FAIL"
    assert machine_checks.disk(memory.home).status == "FAIL"
