"""One memory for the real Codex and the real Claude Code."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.conftest import program
from tests.support import errands
from tests.support.codex_configs import LAYOUTS
from tests.support.drive_claude import ToolCall, Turn
from tests.support.drive_codex import (
    command,
    filling_the_window,
    memory_tool,
    message,
    patch,
    polled_command,
    run_codex,
    spawn,
)
from tests.support.drive_terminal import ENTER, terminal
from tests.support.errands import FIX, JAM, LID, LINT, SLOPPY_FIX
from tests.support.recordings import verbatim
from tests.support.sandbox import files_holding


@pytest.fixture
def codex(box):
    box.env["PATH"] += f":{Path(program('node')).parent}"
    (box.user_home / ".codex").mkdir()
    return program("codex")


def fix(text):
    added = "+" + text.replace("\n", "\n+") + " = price"
    return patch(
        f"*** Begin Patch\n*** Update File: cart.py\n@@\n-total = price\n{added}\n*** End Patch\n"
    )


def bash(line):
    return ToolCall("Bash", {"command": line})


def test_work_in_each_is_recalled_in_the_other(box, memory, claude, codex):
    config = box.user_home / ".codex" / "config.toml"
    config.write_text(mine := '# mine\nmodel = "gpt-5.5"\n')
    for _ in range(2):
        assert "trust" in box.cli("install", "--agent", "codex")
    errands.prepare(box)
    steps = [
        *(command(JAM), fix(SLOPPY_FIX), fix(FIX), command(LID), command(LID), message("Mended.")),
        *(command(LINT), message("Linted.")),
    ]
    errands.assert_it_was_reminded_and_held(box, run_codex(codex, box, "Mend the cart", steps)[-1])
    assert memory.load(box.user_home / ".codex" / "sessions").errors == []
    assert verbatim(box.cli("export").splitlines()) == verbatim(memory.exported().splitlines())

    # A person's session hits its usage limit. Nobody takes up the work of a script's.
    turns = [
        Turn("The quinces are too hard to boil yet.", [bash("echo quince > jam.txt")]),
        Turn("You have reached your usage limit.", status=429),
    ]
    with terminal(claude, box, turns, ["Bash", "Edit"]) as screen:
        screen.wait_for("for shortcuts")
        screen.press("Make the jam", ENTER)
        screen.wait_until(lambda: any("API error" in one for one in box.titles(type="reply")))
        assert "Mend the cart\n- State: The agent said: Mended." in screen.requests[0].text()
        box.cli("flush")
        steps = [memory_tool("search", query="quince"), message("I see.")]
        first, found = run_codex(codex, box, "Go on", steps)  # The other is still open.
    handover = first.partition("stopped in the middle of its work")[2].partition("</backtrail")[0]
    for part in ("Make the jam", "jam.txt", "The quinces are too hard to boil yet."):
        assert part in handover
    assert "mem-search" in first
    assert "quince" in found.partition("Records of project shop")[2]

    for agent in ("codex", "claude-code"):
        counts = box.cli("import", agent, "--json")
        assert counts["added"] == 0 and counts["skipped"]["already here"] >= 3
    box.cli("uninstall", "--yes")
    assert config.read_text() == mine and not config.with_name("hooks.json").exists()


def test_a_compacted_session_gets_its_handover(box, codex):
    box.configure(channel="beta")
    box.cli("install", "--agent", "codex")
    box.start()
    steps = [filling_the_window(command("echo quince")), message("A summary."), message("Done.")]
    assert "m1: Make the jam" in run_codex(codex, box, "Make the jam", steps)[-1]


def delegate(codex, box, prompt):
    box.cli("install", "--agent", "codex")
    box.cli("remember", "Jars are glass", "--pin")
    # Time for the subagent's last hook, after its last request.
    wait = command("until [ -e counted ]; do sleep 0.1; done; sleep 3")
    steps = [spawn("Count the quinces"), wait, message("Done.")]
    requests = run_codex(codex, box, prompt, steps, [command("touch counted"), message("Twelve.")])
    box.cli("flush")
    return requests


def test_a_subagent_gets_its_brief_once_and_its_task_is_not_the_users(box, codex, memory):
    requests = delegate(codex, box, "Make the jam")
    theirs = [request for request in requests if "Make the jam" not in request]
    assert [request.count("Jars are glass") for request in theirs] == [1, 1]
    assert box.titles(type="prompt") == ["Make the jam"]
    assert set(box.titles(type="summary")) == {"Make the jam"}
    assert "$ touch counted" in box.titles(type="tool")

    run_codex(codex, box, "Label the jam", [message("Labelled.")], resumes=True)
    memory.load(box.user_home / ".codex" / "sessions")
    turns = {record.text: record.turn_id for record in memory.records("prompt", "reply")}
    assert turns["Twelve."] == turns["Make the jam"] != turns["Label the jam"]


def test_a_private_turn_stays_private_in_its_subagent(box, codex):
    delegate(codex, box, "<private>Make the jam</private>")
    assert box.cli("import", "codex", "--json")["added"] == 0
    assert sum(box.cli("status", "--json")["counts"].values()) == 1  # the note
    assert files_holding(box.home.path, "quinces") == []


@pytest.mark.parametrize("is_excluded", [False, True])
def test_a_command_that_runs_elsewhere_belongs_to_the_session_s_project(box, codex, is_excluded):
    box.configure(excluded_projects=["shop"] if is_excluded else [])
    box.cli("install", "--agent", "codex")
    box.start()
    steps = [command("echo quince", workdir=str(box.user_home)), message("Done.")]
    run_codex(codex, box, "Make the jam", steps)
    box.cli("flush")
    found = box.get("/api/search", project="*", type="tool")["results"]
    assert [result["project"] for result in found] == ([] if is_excluded else ["shop"])


def test_a_slow_command_keeps_its_early_output_and_its_status(box, codex):
    box.cli("install", "--agent", "codex")
    box.start()
    steps = [polled_command("echo $((6 * 7))quinces; sleep 2; echo tidied; exit 3"), message("Oh.")]
    run_codex(codex, box, "Count", steps, flags="-s danger-full-access")
    (title,) = box.titles(query="42quinces", type="tool")
    assert title.startswith("Failed: $ echo")


def test_it_may_remember_where_nobody_can_approve(box, codex):
    box.cli("install", "--agent", "codex")
    box.start()
    steps = [memory_tool("remember", text="Jars are glass"), message("Noted.")]
    run_codex(codex, box, "Remember it", steps, flags="-m gpt-5.5 -s read-only")
    assert box.titles(type="note") == ["Jars are glass"]


def test_codex_lists_every_skill_until_it_is_uninstalled(box, codex):
    box.cli("install", "--agent", "codex")
    (first,) = run_codex(codex, box, "Hello", [message("Hi.")])
    for name in ("mem-search", "recap", "remember"):
        assert f"backtrail-{name}/SKILL.md" in first
    box.cli("uninstall", "--yes")
    assert list(box.user_home.glob(".codex/skills/backtrail-*")) == []


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_codex_finds_our_server_in_any_layout_of_its_config(box, codex, layout):
    (box.user_home / ".codex" / "config.toml").write_text(layout)
    box.cli("install", "--agent", "codex")
    command = [codex, "mcp", "get", "backtrail", "--json"]
    server = json.loads(subprocess.check_output(command, cwd=box.repo, env=box.env))
    assert server["transport"]["command"] == str(box.home.launcher)
