"""What is kept out stays out when a real client forks a session, or another hook continues it."""

import json
from pathlib import Path

import pytest

from backtrail.base.files import read_object, write_object
from tests.conftest import program
from tests.support import chat_model, drive_copilot, drive_gemini
from tests.support.drive_claude import ToolCall, Turn, run_claude
from tests.support.sandbox import files_holding

WORD = "walnut9083"


def objecting_once(box):
    """Another tool's hook at the end of a turn."""
    answer, done = json.dumps({"decision": "block", "reason": "Go on"}), box.folder / "objected"
    return f"cat >/dev/null; [ -e {done} ] || {{ touch {done}; echo '{answer}'; }}"


def run_gemini(box, prompt):
    settings = box.user_home / ".gemini" / "settings.json"
    write_object(settings, drive_gemini.SETTINGS)
    box.cli("install", "--agent", "gemini")
    both = read_object(settings)
    hook = {"type": "command", "command": objecting_once(box)}
    both["hooks"]["AfterAgent"].append({"hooks": [hook]})
    write_object(settings, both)
    says, command = drive_gemini.says, drive_gemini.command
    script = [command("true"), says("Looked."), command(f"echo {WORD}"), says(f"It is {WORD}.")]
    drive_gemini.run_gemini(program("gemini"), box, prompt, script)


def run_copilot(box, prompt):
    box.cli("install", "--agent", "copilot")
    hooks = {"Stop": [{"type": "command", "bash": objecting_once(box)}]}
    write_object(box.user_home / ".copilot/hooks/other.json", {"version": 1, "hooks": hooks})
    says, command = chat_model.says, drive_copilot.command
    script = [command("true"), says("Looked."), command(f"echo {WORD}"), says(f"It is {WORD}.")]
    drive_copilot.run_copilot(program("copilot"), box, prompt, script)


@pytest.mark.parametrize(("client", "run"), [("gemini", run_gemini), ("copilot", run_copilot)])
@pytest.mark.parametrize("prompt", ["<private>Look</private>", "Look"])
def test_another_hooks_order_to_go_on_is_not_the_users(box, client, run, prompt):
    box.env["PATH"] += f":{Path(program('node')).parent}"
    box.start()
    run(box, prompt)
    box.cli("flush")
    box.cli("import", client)
    exported = list(map(json.loads, box.cli("export").splitlines()))
    typed = [one["text"] for one in exported if one["kind"] == "prompt" and one["origin"] == "user"]
    if prompt == "Look":
        assert typed == ["Look"]
        assert box.titles(type="reply") == ["Looked.", f"It is {WORD}."]
    else:
        assert exported == files_holding(box.home.path, WORD) == []


@pytest.mark.parametrize("switch", ["pause", "disable"])
def test_a_fork_of_claude_code_brings_nothing_back(box, claude, switch):
    def run(prompt, *flags, env=()):
        turns = [Turn("", [ToolCall("Bash", {"command": f"echo {prompt}"})]), Turn("Done.")]
        options = {"home": box.user_home, "cwd": box.repo, "plugin_dirs": [box.root]}
        run_claude(prompt, turns, claude=claude, args=flags, env=box.env | dict(env), **options)

    box.start()
    run("first")
    if switch == "pause":
        box.cli("pause")
    run(WORD, "--continue", env={"BACKTRAIL_DISABLE": "1"} if switch == "disable" else {})
    box.cli("resume")
    run("third", "--continue", "--fork-session")
    box.cli("flush")
    box.cli("import", "claude-code")
    assert box.titles(type="prompt,tool") == ["first", "$ echo first", "third", "$ echo third"]
    assert files_holding(box.home.path, WORD) == []
