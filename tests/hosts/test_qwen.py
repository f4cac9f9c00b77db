"""Qwen Code's hooks and transcripts, recorded from a real session that was resumed once."""

import hashlib
import json

import pytest

from backtrail.base.files import write_file
from backtrail.base.home import Home
from backtrail.edge import slow_path
from backtrail.events.event import Envelope
from backtrail.hosts.installer import Dialogue
from backtrail.hosts.registry import HOSTS, read_hook
from backtrail.launch import starter
from tests.support.memory import Memory
from tests.support.recordings import Recording

QWEN = HOSTS["qwen"]
FINDING = "The total is wrong because it ignores the quantity."
QUESTION = "Why does quince jam need pectin and lemon in the copper kettle?"


@pytest.fixture(autouse=True)
def usual_folders(monkeypatch):
    for name in ("QWEN_HOME", "QWEN_RUNTIME_DIR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def recorded(memory):
    return Recording(memory, "qwen", "script")


def story(memory):
    records = memory.records("prompt", "reply", "tool")
    return {one.uid: (one.text, one.origin, one.role, one.call, one.subagent) for one in records}


def first(recorded, event, **fields):
    return next(one for one in recorded.payloads if one["hook_event_name"] == event) | fields


def transcript():
    (path,) = QWEN.history.folders()[0].glob("*/chats/*.jsonl")
    return path, list(map(json.loads, path.read_text().splitlines()))


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def test_live_and_imported_are_the_same(memory, recorded, tmp_path):
    recorded.play()
    recorded.load(other := Memory(tmp_path / "other"))
    assert story(other) == story(memory)
    other.facade.close()
    assert memory.texts("prompt") == ["Fix the cart total", QUESTION]
    assert FINDING in memory.texts("reply")
    failed, *_ = calls = [one.call for one in memory.records("tool")]
    assert (failed.exit_code, failed.output.split("\n")[-1]) == (1, "AssertionError: wrong total")
    assert [(call.action, call.outcome) for call in calls] == [
        *[("run", "failed"), ("read", "ok"), ("edit", "ok"), ("run", "ok"), ("edit", "ok")],
        *[("run", "ok"), ("delegate", "ok"), ("run", "declined")],
    ]


def test_nothing_comes_twice_or_after_it_was_forgotten(memory, recorded):
    for payload in recorded.payloads:
        recorded.send(payload)
        recorded.send(payload)
    memory.distill(hurry=True)
    memory.forget(memory.records("prompt")[1].id)
    assert recorded.load().added == 0
    assert memory.texts("prompt") == ["Fix the cart total"]


def test_a_prompt_that_takes_both_paths_is_an_event_in_each(recorded, tmp_path):
    payload = first(recorded, "UserPromptSubmit", submitted_prompt=None)
    for _ in range(2):
        envelope = Envelope("id", 1e9, {"BACKTRAIL_AGENT": "qwen"})
        assert read_hook(Home(tmp_path), envelope, payload).entry


def test_a_private_turn_stays_private_with_its_subagent(memory):
    private = {"Fix the cart total": "<private>Fix the cart total</private>"}
    recorded = Recording(memory, "qwen", "script", private)
    recorded.play()
    recorded.load()
    assert memory.texts("prompt", "reply", "tool") == [QUESTION, "So that it sets."]


def test_a_hint_after_a_failed_command_hides_neither_its_status_nor_gets_in(memory):
    end = "Exit Code: 1\\nSignal: (none)\\nProcess Group PGID: (none)"
    hint = "\\n\\n&lt;backtrail-context&gt;A hint&lt;/backtrail-context&gt;"
    Recording(memory, "qwen", "script", {end: end + hint}).load()
    call = memory.records("tool")[0].call
    assert (call.exit_code, call.output.split("\n")[-1]) == (1, "AssertionError: wrong total")


@pytest.mark.parametrize(
    ("fields", "stored"),
    [
        ({"prompt": "Go on", "prompt_id": "new"}, [("Go on", "user")]),  # as from its history
        ({"prompt": "Another hook says to go on"}, []),
        ({"prompt": "Review it all", "submitted_prompt": "/review"}, [("Review it all", "agent")]),
        (
            {"prompt": "Run /review now", "submitted_prompt": "/review"},
            [("Run /review now", "agent")],
        ),
        (
            {"prompt": "/etc is full", "submitted_prompt": "/etc is full"},
            [("/etc is full", "user")],
        ),
        (
            {"prompt": "See @a\n--- Content from referenced files ---\nA", "prompt_id": "new"},
            [("See @a", "user")],
        ),
    ],
)
def test_only_typed_words_are_the_users(memory, recorded, fields, stored):
    recorded.send(prompt := first(recorded, "UserPromptSubmit"))
    later = {"timestamp": recorded.payloads[-1]["timestamp"], "submitted_prompt": None}
    recorded.send(prompt | later | fields)
    assert [(one.text, one.origin) for one in memory.records("prompt")[1:]] == stored


@pytest.mark.parametrize(
    ("logged", "origin", "is_headless"),
    [
        ({}, "user", False),
        ({"message": "/mend"}, "agent", False),
        ({"sessionId": "another"}, "user", True),
        ({"timestamp": "2026-12-28T09:48:05.000Z"}, "user", True),
        (None, "user", True),
    ],
)
def test_an_import_takes_the_typing_log_as_evidence(memory, recorded, logged, origin, is_headless):
    if logged is not None:
        prompt = transcript()[1][0]
        entry = {"message": "Fix the cart total", "sessionId": prompt["sessionId"]}
        entry["timestamp"] = prompt["timestamp"]
        project = hashlib.sha256(prompt["cwd"].encode()).hexdigest()
        write_file(recorded.folder / "tmp" / project / "logs.json", json.dumps([entry | logged]))
    recorded.load()
    stored = json.loads(memory.exported().splitlines()[0])
    assert (stored["origin"], stored.get("headless", False)) == (origin, is_headless)


def test_a_fork_is_imported_without_its_copies(memory, recorded):
    path, rows = transcript()
    copies = [row | {"sessionId": "fork", "forkedFrom": {}} for row in rows]
    own = rows[-1] | {"sessionId": "fork", "type": "assistant", "uuid": "own"}
    write(path.with_name("fork.jsonl"), [*copies, own | {"message": {"parts": [{"text": "Hi."}]}}])
    recorded.load()
    assert "Hi." in memory.texts("reply")
    assert len(memory.records("tool")) == 8


def test_a_rewind_takes_its_turn_back(memory, recorded):
    path, rows = transcript()
    prompt = [row for row in rows if row["type"] == "user"][-1]
    rewind = {"type": "system", "subtype": "rewind", "uuid": "rewind", "message": None}
    write(path, [*rows, rows[-1] | rewind | {"parentUuid": prompt["parentUuid"]}])
    recorded.load()
    assert memory.texts("prompt") == ["Fix the cart total"]


def test_a_resumed_session_is_briefed_again(memory, recorded):
    memory.remember("Jars are glass")
    assert b"Jars are glass" in recorded.send(first(recorded, "SessionStart", source="resume"))


def test_the_start_line_comes_with_the_first_reply(recorded):
    recorded.send(first(recorded, "SessionStart"))
    assert recorded.send(first(recorded, "SubagentStop")) == b""
    assert b"Backtrail: recording shop" in recorded.send(first(recorded, "Stop"))
    assert recorded.send(first(recorded, "Stop")) == b""


def test_so_does_that_of_a_worker_which_is_not_there(memory, recorded, monkeypatch):
    monkeypatch.setenv("BACKTRAIL_HOME", str(memory.home.path))
    monkeypatch.setattr(starter, "start_in_background", lambda home: None)
    for event in ("SessionStart", "Stop"):
        envelope = f"id={event}\0at=1\0BACKTRAIL_AGENT=qwen\0\0".encode()
        printed = slow_path.handle(envelope + json.dumps(first(recorded, event)).encode(), 0)
    assert b"nothing was recalled" in printed


@pytest.mark.parametrize(
    ("tool", "response", "text"),
    [
        ("run_shell_command", {"llmContent": "Background shell started."}, "in the background"),
        ("agent", {"returnDisplay": {"status": "background"}}, "in the background"),
        (
            "ask_user_question",
            {"returnDisplay": {"answers": [{"question": "Which jar?", "answer": "Glass"}]}},
            "Glass",
        ),
    ],
)
def test_tools_that_differ_from_geminis(memory, recorded, tool, response, text):
    given = {"command": "make", "questions": [{"question": "Which jar?"}]}
    call = {"tool_name": tool, "tool_input": given, "tool_response": response}
    recorded.send(first(recorded, "PostToolUse", **call))
    assert text in memory.texts()[0]


def test_its_settings_are_restored(memory):
    settings = QWEN.user_folder() / "settings.json"
    settings.parent.mkdir(parents=True)
    settings.write_text(mine := '{\n  // mine\n  "ui": {"theme": "dark"}\n}\n')
    for _ in range(2):
        QWEN.installer.install(memory.home, Dialogue(print, bool))
    assert QWEN.installer.installation(memory.home).finding.status == "PASS"
    QWEN.installer.uninstall()
    assert [p.read_text() for p in settings.parent.rglob("*") if p.is_file()] == [mine]
