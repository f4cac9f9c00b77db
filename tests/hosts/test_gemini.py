"""Gemini CLI, from its recorded hooks and transcripts."""

import json
import subprocess
from pathlib import Path

import pytest

from backtrail.hosts.installer import Dialogue
from backtrail.hosts.mcp_clients import McpConfig
from backtrail.hosts.registry import HOSTS
from tests.support.recordings import Recording
from tests.support.sandbox import HookOutput

GEMINI = HOSTS["gemini"]


def titles(memory, *kinds):
    return [record.title for record in sorted(memory.records(*kinds), key=lambda one: one.at)]


def rewrite(recording, change):
    """The rows of the first session's transcript."""
    path = Path(recording.payloads[0]["transcript_path"])
    rows = change(list(map(json.loads, path.read_text().splitlines())))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def test_a_prompt_is_what_was_typed_and_a_reply_only_the_last_words(memory):
    Recording(memory, "gemini", "script").play()
    assert memory.texts("prompt") == ["Mend the total in @cart.py please", "Once more"]
    assert [one.text for one in memory.records("reply") if not one.role] == ["Mended.", "Same."]


def test_calls_have_their_status_and_their_diff(memory):
    Recording(memory, "gemini", "script").play()
    calls = {record.title: record.call for record in memory.records("tool")}
    failed = calls['Failed: $ echo "KeyError: qty"; exit 3']
    assert (failed.exit_code, failed.output) == (3, "KeyError: qty")
    assert "+    return sum(i.price * i.qty" in calls["Edit cart.py"].diffs[0].text
    assert calls["Write a.txt"].diffs[0].is_new_file
    assert calls["Task list"].tasks[0].subject == "Ship it"


def test_neither_a_compactions_copies_nor_the_clients_notices_are_prompts(memory):
    Recording(memory, "gemini", "terminal").load()
    assert titles(memory, "prompt") == ["make jam", "label it", "third", "fourth", "fifth"]


def test_the_listener_adds_a_declined_call(memory):
    Recording(memory, "gemini", "terminal").play()
    assert titles(memory, "tool") == ["Declined: $ touch lid", "$ touch label"]


def test_a_compaction_between_a_prompts_hook_and_its_row_changes_no_key(memory):
    recording = Recording(memory, "gemini", "terminal")
    recording.payloads[recording.index("fourth")]["timestamp"] = "2026-12-29T09:32:58.000Z"
    whole = (path := Path(recording.payloads[0]["transcript_path"])).read_text()
    path.write_text(whole.partition('{"$set":{"sessionId"')[0])
    recording.play(0, recording.index("fourth") + 1)
    path.write_text(whole)
    recording.play(recording.index("fourth") + 1)
    memory.forget(*(one.id for one in memory.records("prompt") if one.text == "fourth"))
    assert recording.load().added == 0


def test_an_unanswered_prompt_does_not_admit_its_repetition_in_another_run(memory):
    recording = Recording(memory, "gemini", "script", {"Mend the total in @cart.py please": "Hi"})
    whole = Path(recording.payloads[0]["transcript_path"]).read_text().splitlines()
    rewrite(recording, lambda rows: rows[:3])
    recording.send(recording.payloads[1])
    restart = {"$set": {"sessionId": recording.payloads[0]["session_id"]}}
    rewrite(recording, lambda rows: [*rows, restart, *map(json.loads, whole[3:])])
    memory.distill(hurry=True)
    assert titles(memory, "prompt", "reply", "tool") == ["Hi"]


def test_a_call_that_its_hook_could_not_find_is_stored_once_by_the_listener(memory):
    recording = Recording(memory, "gemini", "script")
    whole = (path := Path(recording.payloads[0]["transcript_path"])).read_text()
    rewrite(recording, lambda rows: [row for row in rows if "toolCalls" not in row])
    for payload in recording.payloads:
        recording.send(payload)
    path.write_text(whole)
    memory.distill(hurry=True)
    assert titles(memory, "tool").count("Edit cart.py") == 1


def test_a_turn_with_no_answer_does_not_get_the_reply_of_the_one_before(memory):
    recording = Recording(memory, "gemini", "script")
    recording.send(recording.payloads[-2] | {"prompt_response": "[no response text]"})
    assert memory.texts("reply") == []


def test_the_briefing_comes_with_the_first_prompt_and_its_line_at_the_start(memory):
    memory.remember("Jars are glass", pinned=True)
    recording = Recording(memory, "gemini", "terminal")
    start, first, second = (HookOutput.parse(recording.send(p)) for p in recording.payloads[:3])
    assert (start.context, second.context) == ("", "")
    assert "recalled 1 record" in start.line
    assert "Jars are glass" in first.context


def test_that_briefing_is_as_of_the_prompt_and_outlasts_a_restart(memory):
    memory.remember("Jars are glass")
    regretted = memory.remember("Lids are tin")
    recording = Recording(memory, "gemini", "terminal")
    recording.send(recording.payloads[0])
    memory.forget(regretted.id)
    memory.restart()
    told = HookOutput.parse(recording.send(recording.payloads[1])).context
    assert ("Jars" in told, "Lids" in told) == (True, False)


@pytest.mark.parametrize(
    ("typed_at", "is_headless"),
    [("2026-12-29T09:34:26Z", False), ("2026-12-28T09:34:26Z", True), (None, True)],
)
@pytest.mark.parametrize("was_copied", [False, True])
def test_an_imported_run_is_a_scripts_unless_it_was_typed(
    memory, typed_at, is_headless, was_copied
):
    """This run has a subagent, whose own transcript says nothing of who started it."""
    recording = Recording(memory, "gemini", "script")
    if not was_copied:
        (recording.folder / "tmp/shop/.project_root").write_text(str(memory.repo))
    if typed_at and not was_copied:
        entry = {"message": "Mend the total in @cart.py please", "timestamp": typed_at}
        (recording.folder / "tmp/shop/logs.json").write_text(json.dumps([entry]))
    recording.load()
    stored = json.loads(memory.exported().splitlines()[0])
    assert stored.get("headless", False) == (is_headless or was_copied)


def test_an_import_takes_the_folder_from_beside_the_chats_and_no_other_file(memory, tmp_path):
    recording = Recording(memory, "gemini", "terminal")
    (elsewhere := tmp_path / "pantry").mkdir()
    (recording.folder / "tmp/shop/.project_root").write_text(str(elsewhere))
    (recording.folder / "tmp/shop/plan.md").write_text("- A plan that was never carried out")
    recording.load()
    assert [project["name"] for project in memory.facade.projects()] == ["pantry"]
    assert memory.records("note") == []


@pytest.mark.parametrize("before", [None, '{\n  // mine\n  "theme": "dark"\n}\n'])
@pytest.mark.parametrize("had_the_server", [False, True])
def test_it_is_installed_where_its_variable_says_and_leaves_no_trace(
    memory, monkeypatch, before, had_the_server
):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(memory.repo))
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    (settings := memory.repo / ".gemini" / "settings.json").parent.mkdir()
    earlier = Path.home() / ".gemini" / "settings.json"
    if before:
        settings.write_text(before)
    for path in (settings, earlier) if had_the_server else ():
        McpConfig(path).install(memory.home)
    assert GEMINI.installer.installation(memory.home) is None
    for _ in range(2):
        GEMINI.installer.install(memory.home, Dialogue(print, bool))
    assert settings.read_text().count("BACKTRAIL_AGENT=gemini") == 5
    assert GEMINI.installer.installation(memory.home).finding.status == "PASS"
    GEMINI.installer.uninstall()
    assert (settings.read_text() if settings.exists() else None) == before
    assert not earlier.exists()


def test_a_hook_succeeds_when_the_launcher_is_gone_since_a_failure_would_block_the_prompt(memory):
    GEMINI.installer.install(memory.home, Dialogue(print, bool))
    hooks = json.loads((Path.home() / ".gemini" / "settings.json").read_text())["hooks"]
    assert not memory.home.hook_launcher.exists()
    command = ["bash", "-c", hooks["BeforeAgent"][0]["hooks"][0]["command"]]
    done = subprocess.run(command, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
