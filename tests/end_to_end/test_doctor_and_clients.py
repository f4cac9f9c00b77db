"""`doctor` passes an agent's hooks exactly when the real client runs them."""

import json
import subprocess
from pathlib import Path

import pytest

from backtrail.base.files import write_file, write_object
from tests.cli.test_doctor import plugin_check
from tests.conftest import program
from tests.support import chat_model, drive_codex, drive_gemini
from tests.support.drive_copilot import run_copilot
from tests.support.drive_qwen import run_qwen


@pytest.fixture
def box(box):
    box.env["PATH"] += f":{Path(program('node')).parent}"
    box.start()
    return box


def is_recorded(box):
    box.cli("flush")
    return bool(box.titles(type="prompt"))


@pytest.mark.parametrize(
    ("settings", "rules", "runs_hooks"),
    [
        ({}, {"shop": "TRUST_FOLDER"}, True),
        ({}, {"other": "TRUST_PARENT"}, True),
        ({}, {"": "TRUST_FOLDER", "shop": "DO_NOT_TRUST"}, False),
        ({}, {}, False),
        ({"hooksConfig": {"enabled": False}}, {"shop": "TRUST_FOLDER"}, False),
        ({"hooksConfig": {"disabled": ["backtrail"]}}, {"shop": "TRUST_FOLDER"}, False),
    ],
)
def test_gemini(box, settings, rules, runs_hooks):
    folder = box.user_home / ".gemini"
    write_object(folder / "settings.json", drive_gemini.SETTINGS | settings)
    write_object(folder / "trustedFolders.json", {str(box.folder / k): v for k, v in rules.items()})
    box.cli("install", "--agent", "gemini")
    with drive_gemini.gemini_model([]) as model:
        del model.env["GEMINI_CLI_TRUST_WORKSPACE"]
        command = [program("gemini"), "-p", "Hello", "-m", "gemini-2.5-flash"]
        subprocess.run(command, cwd=box.repo, env=box.env | model.env, input=b"", timeout=120)
    assert (is_recorded(box), plugin_check(box)["status"] == "PASS") == (runs_hooks, runs_hooks)


def test_qwen(box):
    write_object(box.user_home / ".qwen" / "settings.json", {"disableAllHooks": True})
    box.cli("install", "--agent", "qwen")
    run_qwen(box, "Hello", [chat_model.says("Hi.")])
    assert (is_recorded(box), plugin_check(box)["status"]) == (False, "FAIL")


def test_copilot(box):
    write_object(box.user_home / ".copilot" / "config.json", {"trustedFolders": [str(box.repo)]})
    write_object(box.repo / ".github" / "copilot" / "settings.json", {"disableAllHooks": True})
    box.cli("install", "--agent", "copilot")
    run_copilot(program("copilot"), box, "Hello", [chat_model.says("Hi.")])
    assert (is_recorded(box), plugin_check(box)["status"]) == (False, "WARN")


def test_codex_in_a_trusted_project_that_turns_hooks_off(box):
    trusted = f'[projects."{box.repo}"]\ntrust_level = "trusted"\n'
    write_file(box.user_home / ".codex" / "config.toml", trusted)
    write_file(box.repo / ".codex" / "config.toml", "features.hooks = false\n")
    box.cli("install", "--agent", "codex")
    drive_codex.run_codex(program("codex"), box, "Hello", [drive_codex.message("Hi.")])
    assert (is_recorded(box), plugin_check(box)["status"]) == (False, "FAIL")


def hooks_of_codex(box):
    """They are listed by its app server, as they are for `/hooks`."""
    options = [
        'model_provider="mock"',
        'model_providers.mock={name="mock",base_url="http://127.0.0.1:9/v1"}',
        *("analytics.enabled=false", "features.plugins=false"),
    ]
    command = [program("codex"), "app-server", *(f"--config={option}" for option in options)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=box.repo, env=box.env, **pipes) as server:
        for method, given in (
            ("initialize", {"clientInfo": {"name": "test", "version": "1"}}),
            ("hooks/list", {"cwds": [str(box.repo)]}),
        ):
            asked = {"id": method, "method": method, "params": given}
            print(json.dumps(asked), file=server.stdin, flush=True)
            answer = next(one for one in map(json.loads, server.stdout) if one.get("id") == method)
    return answer["result"]["data"][0]["hooks"]


def test_codex_until_each_of_our_hooks_is_trusted(box):
    theirs = {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}
    write_object(box.user_home / ".codex" / "hooks.json", {"hooks": theirs})
    box.cli("install", "--agent", "codex")
    assert plugin_check(box)["status"] == "WARN"
    with (box.user_home / ".codex" / "config.toml").open("a") as config:
        for hook in hooks_of_codex(box):
            if hook["command"] != "true":
                config.write(f'[hooks.state."{hook["key"]}"]\n')
                config.write(f'trusted_hash = "{hook["currentHash"]}"\n')
    skipped = [one["command"] for one in hooks_of_codex(box) if one["trustStatus"] != "trusted"]
    assert (skipped, plugin_check(box)["status"]) == (["true"], "PASS")
