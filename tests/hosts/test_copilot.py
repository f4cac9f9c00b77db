"""Copilot CLI, from its recorded hooks and transcripts."""

import json
from pathlib import Path

import pytest

from backtrail.events import spool
from backtrail.hosts.host import Uneventful
from backtrail.hosts.installer import Dialogue
from backtrail.hosts.registry import HOSTS
from tests.hosts.test_contract import RECORDED
from tests.support.recordings import Recording

COPILOT = HOSTS["copilot"]
PLUGIN = {"BACKTRAIL_AGENT": "claude-code"}


def calls_of(memory):
    return {record.title: record.call for record in memory.records("tool")}


def transcript_of(recording):
    (path,) = recording.folder.rglob("events.jsonl")
    return path


@pytest.mark.parametrize("way", [Recording.play, Recording.load])
def test_calls_have_their_outcome_and_their_diff(memory, way):
    way(Recording(memory, "copilot", "script"))
    calls = calls_of(memory)
    failed = calls['Failed: $ echo "KeyError: qty"; exit 3']
    assert (failed.exit_code, failed.output) == (3, "KeyError: qty")
    assert "i.price * i.qty" in calls["Edit cart.py"].diffs[0].text
    assert calls["Write a.txt"].diffs[0].is_new_file
    assert calls["Declined: $ rm a.txt"].outcome == "declined"


@pytest.mark.parametrize("way", [Recording.play, Recording.load])
def test_a_patch_a_question_and_a_command_in_the_background(memory, way):
    way(Recording(memory, "copilot", "patching"))
    calls = calls_of(memory)
    assert calls["Edit b.txt"].diffs[0].text == "+b"
    assert calls["$ sleep 1;echo late;exit 4"].outcome == "background"
    assert "Glass\n(Asked: Which jar?)" in memory.texts("prompt")


def test_a_long_output_gets_its_end_from_the_clients_file(memory, tmp_path):
    recording = Recording(
        memory, "copilot", "patching", {"Saved to: /tmp": f"Saved to: {tmp_path}"}
    )
    told = recording.payloads[5]["tool_result"]["text_result_for_llm"]
    Path(told.partition("Saved to: ")[2].partition("\n")[0]).write_text("1\n2\nKeyError: qty\n")
    recording.play()
    output = calls_of(memory)["Failed: $ seq 1 30000; exit 2"].output
    assert output.startswith("1\n2\n3\n")
    assert output.endswith("KeyError: qty")


def test_the_listener_adds_what_the_user_said_meanwhile_and_no_notice(memory):
    Recording(memory, "copilot", "terminal").play()
    refusal = "not here\n\n(Declined: $ touch lid)"
    assert set(memory.texts("prompt")) == {"hello", "make jam", refusal, "and date it", "next"}


def test_a_call_that_was_cut_off_is_interrupted(memory):
    recording = Recording(memory, "copilot", "patching")
    with transcript_of(recording).open("a") as file:
        print(json.dumps({"type": "abort", "id": "a", "timestamp": "2026-12-29T09:46Z"}), file=file)
    recording.play()
    assert "Interrupted: $ sleep 20" in calls_of(memory)


def test_a_compactions_summary_is_imported(memory):
    recording = Recording(memory, "copilot", "terminal")
    row = {"type": "session.compaction_complete", "id": "a", "timestamp": "2026-12-29T09:46Z"}
    with transcript_of(recording).open("a") as file:
        print(json.dumps(row | {"data": {"summaryContent": "We made jam."}}), file=file)
    recording.load()
    assert memory.records("reply")[-1].title == "Compaction summary: We made jam."


def test_a_turn_waits_for_its_reply_though_there_is_no_transcript_yet(memory):
    recording = Recording(memory, "copilot", "terminal")
    path = transcript_of(recording)
    path.rename(hidden := path.with_name("unwritten"))
    for payload in recording.payloads[:3]:
        memory.receive(payload, {"BACKTRAIL_AGENT": "copilot"})
    memory.distill()
    hidden.rename(path)
    memory.distill()
    assert memory.texts("reply") == ["Hi."]


def test_only_a_scripts_run_is_imported_as_headless(memory):
    for name in ("script", "terminal"):
        Recording(memory, "copilot", name).load()
    lines = map(json.loads, memory.exported().splitlines())
    runs = {line["title"]: line.get("headless") for line in lines if line["kind"] == "prompt"}
    assert (runs["Mend the total"], runs["hello"]) == (True, None)


def test_through_claude_codes_hooks_alone_its_events_are_still_its_own(memory):
    recording = Recording(memory, "copilot", "script")
    recording.play(**PLUGIN)
    assert {record.agent for record in memory.records("prompt", "reply", "tool")} == {"copilot"}
    assert recording.load().added == 0
    assert spool.missed(memory.home) == []


def test_beside_its_own_hooks_those_of_claude_code_keep_silent(memory):
    memory.remember("Jars are glass", pinned=True)
    COPILOT.installer.install(memory.home, Dialogue(print, bool))
    recording = Recording(memory, "copilot", "script")
    assert {recording.send(payload, **PLUGIN) for payload in recording.payloads} == {b""}
    assert (memory.texts("prompt", "tool"), spool.missed(memory.home)) == ([], [])
    assert b"Jars are glass" in recording.send(recording.payloads[0])


def test_the_start_line_is_a_line_of_progress_before_the_context():
    lines = HOSTS["copilot"].answer("SessionStart", "the context", "the line").splitlines()
    assert list(map(json.loads, lines)) == [
        {"type": "progress", "message": "the line"},
        {"additionalContext": "the context"},
    ]


def test_it_takes_no_other_clients_payload_for_its_own():
    taken = [path for path in RECORDED if HOSTS["copilot"].recognises(json.loads(path.read_text()))]
    assert {path.parent.name for path in taken} == {"copilot"}


@pytest.mark.parametrize("before", [None, '{"mcpServers": {"other": {"command": "x"}}}'])
def test_it_is_installed_where_its_variable_says_and_leaves_no_trace(memory, monkeypatch, before):
    monkeypatch.setenv("COPILOT_HOME", str(folder := memory.repo / "copilot"))
    folder.mkdir()
    if before:
        (folder / "mcp-config.json").write_text(before)
    for _ in range(2):
        COPILOT.installer.install(memory.home, Dialogue(print, bool))
    assert COPILOT.installer.installation(memory.home).finding.status == "PASS"
    COPILOT.installer.uninstall()
    left = [path.read_text() for path in folder.rglob("*") if path.is_file()]
    assert left == ([before] if before else [])


@pytest.mark.parametrize(
    "fields",
    [
        {"hook_event_name": "UserPromptSubmit", "prompt": "Hi", "transcript_path": "/code/s.jsonl"},
        {"hook_event_name": "PostToolUse", "tool_name": "read_file", "tool_response": ""},
    ],
)
def test_a_chat_in_vs_code_is_not_recorded(memory, fields):
    common = {"timestamp": "2026-03-14T09:00:00.000Z", "session_id": "s", "cwd": str(memory.repo)}
    with pytest.raises(Uneventful):
        memory.receive(common | fields, {"BACKTRAIL_AGENT": "copilot"})
