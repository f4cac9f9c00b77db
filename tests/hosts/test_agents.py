"""Other agents' config files."""

import json
import subprocess
import tomllib

import pytest

from backtrail.base.errors import BacktrailError
from backtrail.hosts import jsonc
from backtrail.hosts.codex import install
from backtrail.hosts.installer import Dialogue
from backtrail.hosts.mcp_clients import clients


@pytest.mark.parametrize(
    "before",
    [
        None,
        '{\n  // mine\n  "theme": "a // b", /* } */\n}\n',
        '{"SECTION": {"other": {"command": "x"}}}',
        '\ufeff{\r\n  "SECTION": { // none yet\r\n  },\r\n  "z": [1,]\r\n}',
    ],
)
@pytest.mark.parametrize("agent", ["cursor", "opencode", "vscode", "windsurf", "claude-desktop"])
def test_an_edit_keeps_the_rest_is_idempotent_and_is_undone(memory, monkeypatch, agent, before):
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    client = clients()[agent]
    if before:
        client.path.parent.mkdir(parents=True)
        client.path.write_bytes(before := before.replace("SECTION", client.section).encode())
    client.install(memory.home)
    once = client.path.read_bytes()
    client.install(memory.home)
    assert client.path.read_bytes() == once
    entry = jsonc.loads(once.decode("utf-8-sig"))[client.section]["backtrail"]
    assert str(memory.home.launcher) in entry["command"]
    client.uninstall()
    assert (client.path.read_bytes() if client.path.exists() else None) == before


def test_a_file_that_does_not_parse_is_left_alone(memory):
    cursor = clients()["cursor"]
    cursor.path.parent.mkdir(parents=True)
    cursor.path.write_text("{half")
    with pytest.raises(BacktrailError, match="left alone"):
        cursor.install(memory.home)
    assert cursor.path.read_text() == "{half"


def test_an_unknown_agent_gets_a_snippet_that_works(box):
    printed = box.cli("install", "--agent", "Zed")
    server = json.loads(printed[printed.index("{") :])["mcpServers"]["backtrail"]
    asked = json.dumps({"id": 1, "method": "tools/list"}).encode()
    done = subprocess.run(
        [server["command"], *server["args"]], input=asked, env=box.env, capture_output=True
    )
    assert b"get_observations" in done.stdout


@pytest.mark.parametrize("before", ['model = "m"\n', 'mcp_servers = { a = { command = "y" } }\n'])
def test_codexs_config_keeps_what_was_added_after_our_table(memory, monkeypatch, before):
    monkeypatch.setenv("CODEX_HOME", str(memory.repo))
    config, added = memory.repo / "config.toml", "# Work profile\n[profiles.work]\nx = 1\n"
    config.write_text(before)
    install.install(memory.home, Dialogue(print, bool))
    assert tomllib.loads(config.read_text())["mcp_servers"]["backtrail"]["args"] == ["mcp"]
    config.write_text(f"{config.read_text()}\n{added}")
    install.uninstall()
    assert config.read_text().endswith(added)
    assert tomllib.loads(config.read_text()) == tomllib.loads(before + added)


def test_uninstall_keeps_a_hook_that_the_user_added_to_our_group(memory, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(memory.repo))
    install.install(memory.home, Dialogue(print, bool))
    path, theirs = memory.repo / "hooks.json", {"type": "command", "command": "audit.sh"}
    written = json.loads(path.read_text())
    written["hooks"]["Stop"][0]["hooks"].append(theirs)
    path.write_text(json.dumps(written))
    install.uninstall()
    assert json.loads(path.read_text()) == {"hooks": {"Stop": [{"hooks": [theirs]}]}}
