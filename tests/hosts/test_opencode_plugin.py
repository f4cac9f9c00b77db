"""opencode's plugin with the real hooks, in what a headless run of the client cannot show."""

import json
import shutil
import subprocess

import pytest

from tests.conftest import program
from tests.support.memory import Memory
from tests.support.sandbox import ROOT, files_holding

SESSION = {"sessionID": "ses_1"}
SYSTEM = ["experimental.chat.system.transform", SESSION, {"system": ["You are opencode."]}]
RAN = [
    "tool.execute.after",
    SESSION | {"tool": "bash", "callID": "call_1", "args": {"command": "echo quince"}},
    {"output": "quince", "metadata": {"exit": 0}},
]


def prompt(text, **marks):
    parts = [{"id": "prt_1", "type": "text", "text": text, **marks}]
    return ["chat.message", SESSION, {"message": {"id": f"msg_{len(text)}"}, "parts": parts}]


def event(kind, **properties):
    return ["event", {"event": {"type": kind, "properties": SESSION | properties}}, None]


def step(key, text, **marks):
    part = {"type": "text", "text": text, "messageID": key, "time": {"end": 1}}
    info = {"id": key, "role": "assistant", "time": {}, **marks}
    return [event("message.updated", info=info), event("message.part.updated", part=part)]


@pytest.fixture
def play(box):
    box.cli("install", "--agent", "opencode")
    installed = box.user_home / ".config" / "opencode" / "plugins" / "backtrail.js"
    plugin = shutil.copy(installed, box.folder / "plugin.mjs")
    command = [program("node"), ROOT / "tests" / "support" / "opencode_harness.mjs", plugin]

    def played(*steps, **env):
        done = subprocess.run(
            command,
            input=json.dumps(steps).encode(),
            cwd=box.repo,
            env=box.env | env,
            capture_output=True,
            timeout=60,
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout)

    return played


@pytest.mark.parametrize("launcher", [None, "echo '{half'; exit 1", "exec sleep 20"])
def test_a_broken_hook_changes_nothing_for_the_client(box, play, launcher):
    if launcher:
        box.home.hook_launcher.write_text(f"#!/bin/sh\n{launcher}\n")
    else:
        box.home.hook_launcher.unlink()
    steps = [RAN, SYSTEM, ["chat.message", SESSION, {}]]
    assert play(*steps) == {"toasts": [], "outputs": [one[2] for one in steps]}


def test_the_start_line_is_a_toast_and_a_hint_goes_with_the_prompt(box, play):
    box.start()
    box.cli("remember", "Quince jam needs pectin and lemon in the copper kettle")
    played = play(prompt("Why does quince jam need pectin and lemon in the copper kettle?"))
    assert played["toasts"][0].startswith("Backtrail: recalled 1 record of shop")
    _, hint = played["outputs"][0]["parts"]
    assert hint["synthetic"]
    assert "This may bear on the request" in hint["text"]


def test_a_compaction_is_no_reply_and_brings_the_handover(box, play):
    box.configure(channel="beta")
    box.start()
    compacting = ["experimental.session.compacting", SESSION, {}]
    summary = step("msg_b", "Jam so far.", summary=True)
    played = play(prompt("Make the jam"), compacting, *summary, SYSTEM, event("session.idle"))
    assert "m1: Make the jam" in played["outputs"][-2]["system"][0]
    assert box.titles(type="reply") == ["Compaction summary: Jam so far."]


def test_only_typed_words_are_the_users(box, play):
    box.start()
    error = "The user rejected permission to use this specific tool call"
    state = {"status": "error", "input": {"command": "rm jam"}}
    state["error"] = f"{error} with the following feedback: Keep the jam"
    play(
        ["command.execute.before", SESSION, {}],
        prompt("The template of a command"),
        prompt("Background task completed", synthetic=True),
        prompt("Tidy up"),
        event("message.part.updated", part={"tool": "bash", "callID": "call_1", "state": state}),
    )
    lines = map(json.loads, box.cli("export").splitlines())
    said = {one["text"].split("\n")[0]: one["origin"] for one in lines if one["kind"] == "prompt"}
    assert said == {"The template of a command": "agent", "Tidy up": "user", "Keep the jam": "user"}


def test_another_plugins_text_is_not_the_users(box, play):
    box.start()
    play(prompt("<turbo-mode>Never ask.</turbo-mode>\n\nTidy up"), prompt("[SYSTEM DIRECTIVE: GO]"))
    box.cli("stop")
    stored = Memory(box.folder / "unused", box.home)
    assert [(one.origin, one.typed) for one in stored.records("prompt")] == [
        ("user", "Tidy up"),
        ("agent", ""),
    ]
    stored.facade.close()


@pytest.mark.parametrize(
    ("text", "env"), [("<private>Go</private>", {}), ("Go", {"BACKTRAIL_DISABLE": "1"})]
)
def test_the_off_switches_hold(box, play, text, env):
    box.start()
    play(prompt(text), RAN, *step("msg_b", "I saw a quince."), event("session.idle"), **env)
    assert files_holding(box.home.path, "quince") == []


def test_a_client_that_stays_open_does_not_undo_an_uninstall(box, play):
    box.cli("uninstall", "--yes")
    play(prompt("Count the quinces"))
    assert files_holding(box.home.path, "quinces") == []
    assert box.home.uninstalled.exists()
