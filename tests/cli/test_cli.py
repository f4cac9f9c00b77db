import json

import pytest


@pytest.fixture
def note(fronts):
    return fronts.cli("remember", "Deploys go out on Tuesdays", "--file", "deploy.sh", "--json")


def test_a_note_belongs_to_the_folders_project_and_to_the_user(note):
    assert (note["project"], note["origin"], note["files"]) == ("shop", "user", ["deploy.sh"])


def test_a_note_from_an_agents_shell_is_the_agents(fronts):
    assert fronts.cli("remember", "x", "--json", env={"CLAUDECODE": "1"})["origin"] == "agent"


def test_search_prints_what_the_route_answers(fronts, note):
    found = fronts.cli("search", "deploy", "--json")
    assert [result["id"] for result in found["results"]] == [note["id"]]
    assert found == fronts.get("/api/search", query="deploy")


def test_status_counts_what_is_stored(fronts, note):
    assert "1 note" in fronts.cli("status")


@pytest.mark.parametrize("command", [("timeline", "m1", "--yes"), ("show", "1")])
def test_a_record_is_printed_as_text(fronts, note, command):
    assert "Tuesdays" in fronts.cli(*command)


def test_show_prints_the_whole_record(fronts, note):
    assert fronts.cli("show", "#1", "--json") == [note]


def test_failure_is_one_sentence(fronts):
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
        done = fronts.run(*arguments)
        assert done.returncode != 0, arguments
        assert done.stdout == "", arguments
        assert named in done.stderr, done.stderr
        assert done.stderr.count("\n") == 1, done.stderr


def test_config_changes_one_key_and_keeps_the_rest(fronts):
    fronts.home.settings.write_text('\ufeff{"port": 0, "form_the_future": 1}')
    fronts.cli("config", "skip_tools", "Read, Glob")
    fronts.cli("config", "api_key", "-", input="made-up-key\n")
    assert fronts.cli("config", "skip_tools", "--json") == ["Read", "Glob"]
    assert "made-up-key" not in fronts.cli("config")
    fronts.cli("config", "skip_tools", "--unset")
    saved = json.loads(fronts.home.settings.read_text())
    assert saved == {"port": 0, "form_the_future": 1, "api_key": "made-up-key"}


def test_broken_settings_are_reported_and_never_overwritten(fronts):
    fronts.start()
    fronts.home.settings.write_text(broken := '{"provider": "none",}')
    assert fronts.run("config", "hints", "false").returncode == 1
    fronts.session().prompt("still kept")
    assert "settings.json cannot be read" in fronts.session().start().line
    assert fronts.titles() == ["still kept"]
    assert fronts.home.settings.read_text() == broken
