"""The hook before a call, as `install` writes it, and what no run of a real client shows."""

import json
import shutil
import subprocess

import pytest

from backtrail.base.files import read_object, write_object
from backtrail.hosts.installer import Dialogue
from backtrail.hosts.registry import HOSTS
from tests.cli.test_doctor import plugin_check
from tests.hosts.test_cursor import payload, written

each_with_a_hooks_file = pytest.mark.parametrize(
    "name", ["codex", "copilot", "cursor", "gemini", "qwen"]
)
PATCH = "*** Begin Patch\n*** Add File: jam.py\n+# TODO\n*** End Patch"
WRITTEN = {"file_path": "jam.py", "content": "# TODO"}


def printed(memory, name, given):
    head = f"id=1\0at={memory.clock.now()}\0BACKTRAIL_AGENT={name}\0\0"
    return json.loads(memory.facade.answer_hook((head + json.dumps(given)).encode()) or "{}")


def from_cursor(memory, sample, **fields):
    return printed(memory, "cursor", payload(sample, memory.repo, **fields))


@pytest.mark.parametrize(
    ("name", "tool", "given"),
    [
        ("copilot", "Write", {"path": "jam.py", "file_text": "# TODO"}),
        ("copilot", "Edit", PATCH),
        ("cursor", "Write", WRITTEN),
        ("cursor", "Shell", {"command": "echo TODO > jam.py"}),
        ("gemini", "write_file", WRITTEN),
        ("qwen", "write_file", WRITTEN),
        ("qwen", "notebook_edit", {"notebook_path": "jam.py", "new_source": "# TODO"}),
        ("opencode", "write", {"filePath": "jam.py", "content": "# TODO"}),
        ("opencode", "apply_patch", {"patchText": PATCH}),
    ],
)
def test_each_way_to_write_a_file_is_held(memory, name, tool, given):
    memory.enforce("Leave no loose ends", on="edit", adds="TODO", paths=["jam.py"])
    (event,) = (event for event, hook in HOSTS[name].hooks.items() if hook.before)
    call = {"hook_event_name": event, "session_id": "s", "cwd": str(memory.repo)}
    call |= {
        "tool_name": tool,
        "tool_input": given,
        "part": {"tool": tool, "state": {"input": given}},
    }
    call |= {"timestamp": "2026-01-01T00:00:00.000Z"} if name == "copilot" else {}
    answer = json.dumps(printed(memory, name, call))
    assert '"deny"' in answer
    assert "Leave no loose ends" in answer


def test_cursors_report_of_our_denial_is_no_refusal(memory):
    memory.enforce("Test with make", on="command", runs="pytest")
    reason = from_cursor(memory, "shell", hook_event_name="preToolUse")["user_message"]
    from_cursor(memory, "shell-failed", failure_type="permission_denied", error_message=reason)
    assert memory.records("tool") == []


def test_cursors_turn_goes_on_once_unless_it_was_aborted(memory):
    memory.enforce("Test your work", on="done", changed=["*.py"], unless_ran="make")
    for sample in ("prompt", "file-edit", "response"):
        assert from_cursor(memory, sample) == {}
    memory.distill()
    assert memory.records("summary") == []
    reason = from_cursor(memory, "stop")["followup_message"]
    from_cursor(memory, "prompt", prompt=reason, generation_id="second")
    from_cursor(memory, "response", text="It needs no test.", generation_id="second")
    assert from_cursor(memory, "stop", generation_id="second") == {}
    memory.distill()
    (summary,) = memory.texts("summary")
    assert "The total now counts quantity. … It needs no test." in summary

    for sample in ("prompt", "file-edit"):
        from_cursor(memory, sample, generation_id="third")
    assert from_cursor(memory, "stop", generation_id="third", status="aborted") == {}


@pytest.mark.parametrize(
    ("when", "samples"),
    [
        ({"on": "prompt", "words": ["cart"]}, ["prompt"]),
        ({"on": "file", "paths": ["cart.py"]}, ["read"]),
        ({"on": "error", "shows": "3 != 6"}, ["shell-failed"]),
        ({"on": "command", "runs": "pytest"}, ["shell"]),
        ({"on": "edit", "adds": r"i\.qty"}, ["file-edit", "written"]),
        ({"on": "commit", "changed": ["*.py"]}, ["file-edit", "written"]),
        ({"on": "done", "changed": ["*.py"]}, ["file-edit", "written"]),
    ],
    ids=lambda given: given["on"] if isinstance(given, dict) else "",
)
def test_cursor_is_reminded_at_each_moment(memory, when, samples):
    memory.remember("Aardvarks dig", when=when)
    for sample in samples:
        fields = written(memory.repo) if sample == "written" else {}
        answer = from_cursor(memory, "read" if fields else sample, **fields)
    assert "Aardvarks dig" in answer["additional_context"]
    assert len(memory.records("prompt", "tool")) == 1


@pytest.mark.parametrize(
    ("command", "when"),
    [
        ("head Makefile", {"on": "file", "paths": ["Makefile"]}),
        ("cat 'app/[id]/page.tsx'", {"on": "file", "paths": ["app/"]}),
        ("sed --in-place s/a/b/ Makefile", {"on": "done", "changed": ["Makefile"]}),
        ("date | tee Makefile", {"on": "done", "changed": ["Makefile"]}),
        ("cp other Makefile", {"on": "commit", "changed": ["Makefile"]}),
        ("cat >> Makefile <<END\nall: # TODO\nEND", {"on": "edit", "adds": "TODO"}),
    ],
)
def test_a_file_that_the_shell_reads_or_writes_brings_its_reminder(memory, command, when):
    (memory.repo / "app" / "[id]").mkdir(parents=True)
    for path in ("Makefile", "app/[id]/page.tsx"):
        (memory.repo / path).touch()
    memory.remember("Aardvarks dig", when=when)
    assert "Aardvarks dig" in memory.session().bash(command).context


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("Write", {"file_path": "a.py", "content": "x = 1\n" * 2000 + "# TODO"}),
        ("NotebookEdit", {"notebook_path": "a.ipynb", "new_source": "# TODO"}),
    ],
)
def test_a_line_that_is_not_stored_in_a_diff_brings_its_reminder(memory, tool, given):
    memory.remember("Aardvarks dig", when={"on": "edit", "adds": "TODO"})
    assert "Aardvarks dig" in memory.session().tool(tool, given).context


@each_with_a_hooks_file
@pytest.mark.parametrize("launcher", [None, "if then", "exit 2"])
def test_the_installed_command_succeeds_whatever_became_of_us(memory, name, launcher):
    installer = HOSTS[name].installer
    installer.install(memory.home, Dialogue(lambda text: None, bool))
    (event,) = installer.matchers
    (entry,) = read_object(installer.hooks_path)["hooks"][event]
    command = entry.get("bash") or entry.get("hooks", [entry])[0]["command"]
    if launcher:
        memory.home.hook_launcher.write_text(f"#!/bin/sh\n{launcher}\n")
        memory.home.hook_launcher.chmod(0o700)
    else:
        shutil.rmtree(memory.home.path)
    done = subprocess.run(["/bin/bash", "-c", command], input=b"{}", capture_output=True, env={})
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.parametrize("name", ["codex", "copilot", "cursor", "gemini", "qwen", "opencode"])
def test_an_install_without_that_hook_is_named_until_it_is_made_again(fronts, monkeypatch, name):
    monkeypatch.setenv("HOME", fronts.env["HOME"])
    fronts.cli("install", "--agent", name)
    installer = HOSTS[name].installer
    if name == "opencode":
        plugin = installer.folder / "plugins" / "backtrail.js"
        plugin.write_text(plugin.read_text().replace("tool.execute.before", "none"))
    else:
        config, (event,) = read_object(installer.hooks_path), installer.matchers
        del config["hooks"][event]
        write_object(installer.hooks_path, config)
    assert HOSTS[name].installer.lacks_hook_before_a_call()
    found = plugin_check(fronts)
    assert (found["status"], f"install --agent {name}" in found["remedy"]) == ("WARN", True)
    fronts.cli("install", "--agent", name)
    assert not HOSTS[name].installer.lacks_hook_before_a_call()
