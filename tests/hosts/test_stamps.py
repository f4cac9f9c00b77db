"""Where hooks give no ids, they still agree with the listener and an import."""

import pytest

from backtrail.base.files import lines_backwards
from backtrail.events.pauses import Pauses
from backtrail.hosts import stamps
from tests.support.memory import Memory
from tests.support.recordings import Recording, verbatim
from tests.support.sandbox import files_holding

each_client = pytest.mark.parametrize("client", ["gemini", "copilot"])
each_recording = pytest.mark.parametrize("name", ["script", "terminal"])
NARRATION = "The total ignores the quantity, because only prices are summed."


def stored(memory):
    return verbatim(memory.exported().splitlines())


def turns_of(memory):
    turns = {}
    for record in memory.records("prompt", "reply", "tool"):
        turns.setdefault(record.turn_id, set()).add(record.uid)
    return set(map(frozenset, turns.values()))


@each_client
@each_recording
def test_an_import_gives_the_same_records_in_the_same_turns(memory, tmp_path, client, name):
    recording = Recording(memory, client, name)
    recording.play()
    recording.load(other := Memory(tmp_path / "other"))
    assert len(stored(memory)) > 8
    assert stored(other) == stored(memory)
    assert turns_of(other) == turns_of(memory)
    other.parts.store.close()


@each_client
@each_recording
def test_hooks_that_come_again_much_later_add_nothing(memory, client, name):
    recording = Recording(memory, client, name)
    recording.play()
    once = stored(memory)
    recording.payloads.reverse()
    recording.play()
    assert stored(memory) == once


@each_client
@each_recording
def test_listening_row_by_row_leaves_nothing_to_import(memory, client, name):
    recording = Recording(memory, client, name)
    for payload in recording.payloads:
        recording.send(payload)
    files = {path: path.read_text() for path in recording.folder.rglob("*.jsonl")}
    for length in range(1, max(text.count("\n") for text in files.values()) + 2):
        for path, text in files.items():
            path.write_text("".join(text.splitlines(keepends=True)[:length]))
        with memory.parts.store.writing() as db:
            db.execute("update transcripts set due_at = 1")
        memory.distill()
    assert recording.load().added == 0


@each_client
def test_a_reply_may_be_the_same_as_the_one_before(memory, client):
    Recording(memory, client, "script", {"Same.": "Mended."}).play()
    assert memory.texts("reply").count("Mended.") == 2


@each_client
def test_what_was_forgotten_does_not_return(memory, client):
    recording = Recording(memory, client, "script")
    recording.play()
    memory.forget(*(record.id for record in memory.records("prompt", "reply", "tool")))
    assert recording.load().added == 0


@each_client
@pytest.mark.parametrize("second_is_seen", [False, True])
def test_a_turn_that_no_hook_saw_is_not_taken_for_its_like(memory, client, second_is_seen):
    same = {"Mend the total in @cart.py please": "Once more", "Mend the total": "Once more"}
    recording = Recording(memory, client, "script", same)
    second = max(n for n, payload in enumerate(recording.payloads) if "source" in payload)
    recording.play(*((second, None) if second_is_seen else (0, second)))
    texts = memory.texts("reply")
    assert ("Same." in texts, NARRATION in texts) == (second_is_seen, not second_is_seen)


@each_client
def test_a_paused_turn_is_left_out_by_the_listener_and_by_an_import(memory, client):
    recording = Recording(memory, client, "script")
    Pauses(memory.home).pause("*", [])
    recording.play(0, recording.index("Once more"))
    Pauses(memory.home).resume("*")
    recording.play(recording.index("Once more"))
    recording.load()
    titles = [record["title"] for record in stored(memory).values()]
    assert titles == ["Once more", "$ echo again", "Same."]


@each_client
def test_private_words_stay_out_of_all_that_follows(memory, client):
    changes = {"Mend the total": "Mend <private>walnut9083</private>", "prices": "walnut9083"}
    recording = Recording(memory, client, "script", changes | {"Mended": "walnut9083"})
    recording.play()
    assert NARRATION.replace("prices", "[private]") in memory.texts("reply")
    assert recording.load().added == 0
    assert files_holding(memory.home.path, "walnut9083") == []


@each_client
@each_recording
def test_neither_our_context_nor_our_tools_results_are_imported(memory, client, name):
    Recording(memory, client, name).load()
    assert [text for text in memory.texts() if "CTX" in text or "hook" in text] == []
    assert [record.tool for record in memory.records() if "backtrail" in str(record.tool)] == []


@each_client
def test_a_subagents_calls_are_its_own_and_its_task_is_not_the_users(memory, client):
    Recording(memory, client, "script").play()
    commands = [record for record in memory.records("tool") if record.call.command]
    assert [record.title for record in commands if record.subagent] == ["$ echo 12"]
    assert "Count the quinces" not in memory.texts("prompt")


@each_client
def test_another_servers_result_is_from_outside(memory, client):
    Recording(memory, client, "script").play()
    assert [one.origin for one in memory.records("tool") if "wiki" in one.tool] == ["outside"]


def test_the_notes_keep_only_the_latest_turns(memory, monkeypatch):
    monkeypatch.setattr(stamps, "MOST_TURNS", 2)
    for session in "abcd":
        stamps.begin(memory.home, session, "1", stamps.NotedTurn(session))
    assert [stamps.current(memory.home, one, "2").key for one in "abcd"] == ["", *"bcd"]


def test_lines_are_read_backwards_across_blocks_and_within_a_limit(tmp_path):
    lines = [b"first", b"x" * 200_000, b"", b"y" * 40_000, b"last"]
    (path := tmp_path / "file").write_bytes(b"\n".join(lines))
    assert list(lines_backwards(str(path), 1 << 20)) == lines[::-1]
    assert list(lines_backwards(str(path), 100)) == [b"last"]
