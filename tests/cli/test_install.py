"""`install` with no agent named."""

import json
import os
import re
import subprocess

import pytest


@pytest.fixture
def machine(box):
    """It has Codex and Windsurf, and no Claude Code."""
    (box.user_home / ".codex").mkdir()
    (box.user_home / ".codeium" / "windsurf").mkdir(parents=True)
    return box


def files_with_backtrail(box):
    found = (
        path for path in box.user_home.glob(".co*/**/*.json") if "backtrail" in path.read_text()
    )
    return sorted(str(path.relative_to(box.user_home)) for path in found)


def test_with_yes_it_goes_into_every_agent_that_is_found(machine):
    machine.cli("install", "--yes")
    assert files_with_backtrail(machine) == [
        ".codeium/windsurf/mcp_config.json",
        ".codex/hooks.json",
        ".config/devin/mcp_config.json",
    ]
    machine.cli("uninstall", "--yes")
    assert files_with_backtrail(machine) == []


def test_where_nobody_can_be_asked_it_prints_the_commands(machine):
    printed = machine.cli("install")
    assert "install --agent codex" in printed
    assert "install --agent windsurf" in printed
    assert files_with_backtrail(machine) == []


def test_one_agents_broken_file_keeps_it_out_of_no_other(machine):
    (machine.user_home / ".codex" / "hooks.json").write_text("{half")
    done = machine.run("install", "--yes")
    assert (done.returncode, "hooks.json does not parse" in done.stderr) == (1, True)
    assert ".codeium/windsurf/mcp_config.json" in files_with_backtrail(machine)


def test_it_offers_to_follow_claude_codes_own_memory(box, claude):
    env = {"PATH": f"{box.env['PATH']}:{os.environ['PATH']}"}
    printed = box.cli("install", "--yes", "--agent", "claude-code", env=env)
    assert box.cli("config", "notes_folders", "--json") == []
    (offer,) = (line for line in printed.splitlines() if line.startswith("To follow"))
    subprocess.run(offer.split("`")[1], shell=True, env=box.env, check=True)
    followed = json.loads(box.home.settings.read_text())["notes_folders"]
    assert followed == [f"{box.user_home}/.claude/projects/*/memory"]


def test_install_and_doctor_name_the_one_command_that_allows_the_tools(box, claude):
    env = {"PATH": f"{box.env['PATH']}:{os.environ['PATH']}"}
    printed = box.cli("install", "--agent", "claude-code", env=env)
    (command,) = set(re.findall("until you run `(.*?)`", printed))
    assert command in box.run("doctor", env=env).stdout
    subprocess.run(command, shell=True, env=box.env | env, check=True)
    assert "must ask" not in box.run("doctor", env=env).stdout
