"""Other agents' config files."""

import json
import subprocess
import tomllib
from pathlib import Path

import pytest

from backtrail.base.errors import BacktrailError
from backtrail.base.files import write_file
from backtrail.hosts import config_files, jsonc, toml_tables
from backtrail.hosts.claude_code import install
from backtrail.hosts.claude_code.client import ALLOW_RULES
from backtrail.hosts.installer import Dialogue
from backtrail.hosts.mcp_clients import clients
from backtrail.hosts.registry import HOSTS
from tests.support.codex_configs import LAYOUTS

CODEX = HOSTS["codex"]
QUIET = Dialogue(print, bool)


@pytest.mark.parametrize(
    "before",
    [
        None,
        '{\n  // mine\n  "theme": "a // b", /* } */\n}\n',
        '{"SECTION": {"other": {"command": "x"}}}',
        '{"SECTION": {"a": 1}, "SECTION": {"b": 2 // the last one counts\n}}',
        '\ufeff{\r\n  "SECTION": { // none yet\r\n  },\r\n  "z": [1,]\r\n}',
    ],
)
@pytest.mark.parametrize("agent", ["cursor", "opencode", "vscode", "windsurf", "claude-desktop"])
def test_an_edit_keeps_the_rest_is_idempotent_and_is_undone(memory, monkeypatch, agent, before):
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    client = HOSTS[agent].installer.server if agent in HOSTS else clients()[agent]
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
    cursor = HOSTS["cursor"].installer.server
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


@pytest.fixture
def codex_config(memory, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(memory.repo))
    return memory.repo / "config.toml"


@pytest.mark.parametrize("before", LAYOUTS.values(), ids=LAYOUTS)
def test_codexs_config_gains_only_our_server_and_is_restored(memory, codex_config, before):
    codex_config.write_bytes(before.encode())
    for _ in range(2):
        CODEX.installer.install(memory.home, QUIET)
    wanted, server = tomllib.loads(before), {"command": str(memory.home.launcher), "args": ["mcp"]}
    wanted.setdefault("mcp_servers", {})["backtrail"] = server
    assert tomllib.loads(codex_config.read_text()) == wanted
    CODEX.installer.uninstall()
    assert codex_config.read_bytes().decode().rstrip("\n") == before.rstrip("\n")


@pytest.mark.parametrize("before", LAYOUTS.values(), ids=LAYOUTS)
def test_codexs_config_keeps_what_was_added_after_our_table(memory, codex_config, before):
    added = "# Work profile\n[profiles.work]\nx = 1\n"
    codex_config.write_text(before)
    CODEX.installer.install(memory.home, QUIET)
    codex_config.write_text(f"{codex_config.read_text()}\n{added}")
    CODEX.installer.uninstall()
    assert codex_config.read_text().endswith(added)
    assert tomllib.loads(codex_config.read_text()) == tomllib.loads(f"{before}\n{added}")


@pytest.mark.parametrize(
    "before",
    [
        'mcp_servers.backtrail.command = "old"\nmodel = "m"\nmcp_servers.backtrail.env.A = "1"\n',
        'model = "m"\n[mcp_servers]\nbacktrail = { command = "old", env = { A = "1" } }\n',
        'mcp_servers = { backtrail = { command = "old", env = { A = "1" } } }\nmodel = "m"\n',
        'model = "m"\n[mcp_servers."backtrail"]\ncommand = "old"\n'
        '[tui]\n[mcp_servers.backtrail.env]\nA = "1"\n',
    ],
)
def test_our_server_is_updated_and_removed_however_it_was_rewritten(memory, codex_config, before):
    codex_config.write_text(before)
    theirs = {key: value for key, value in tomllib.loads(before).items() if key != "mcp_servers"}
    CODEX.installer.install(memory.home, QUIET)
    server = {"command": str(memory.home.launcher), "args": ["mcp"], "env": {"A": "1"}}
    assert tomllib.loads(codex_config.read_text()) == theirs | {
        "mcp_servers": {"backtrail": server}
    }
    CODEX.installer.uninstall()
    assert {"mcp_servers": {}} | tomllib.loads(codex_config.read_text()) == theirs | {
        "mcp_servers": {}
    }


@pytest.mark.parametrize("before", ["[half", "a = 1\n[a]", "[t]\nk = 1\nk = 2", "[[mcp_servers]]"])
def test_a_config_that_codex_could_not_read_is_left_alone(memory, codex_config, before):
    codex_config.write_text(before)
    with pytest.raises(BacktrailError, match="left alone"):
        CODEX.installer.install(memory.home, QUIET)
    assert codex_config.read_text() == before


@pytest.mark.parametrize("agent", sorted(HOSTS.keys() - {"claude-code"}))
def test_an_edit_that_would_lose_a_setting_is_never_written(memory, monkeypatch, agent):
    """Both writers are given a fault here, as if they had met a layout that they get wrong."""
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    HOSTS[agent].installer.install(memory.home, QUIET)
    configs = [path for path in Path.home().rglob("*") if path.suffix in (".json", ".toml")]
    for path in configs:
        text = path.read_text()
        is_toml = path.suffix == ".toml"
        path.write_text(f"mine = 1\n{text}" if is_toml else text.replace("{", '{"mine": 1,', 1))
    before = [path.read_text() for path in configs]
    for form in (jsonc, toml_tables):
        monkeypatch.setattr(
            form, "updated", lambda *given, real=form.updated: real(*given).replace("mine", "lost")
        )
    with pytest.raises(BacktrailError, match="more than Backtrail's own entry"):
        HOSTS[agent].installer.uninstall()
    assert [path.read_text() for path in configs] == before


def test_comments_in_a_list_of_hooks_stay(memory):
    before = """{"hooks": {"Stop": [
        // first
        {"hooks": [{"command": "audit.sh" /* second */}]} // third
    ]}}"""
    write_file(path := Path.home() / ".qwen" / "settings.json", before)
    HOSTS["qwen"].installer.install(memory.home, QUIET)
    assert len(config_files.load(path)["hooks"]["Stop"]) == 2
    HOSTS["qwen"].installer.uninstall()
    assert path.read_text() == before


def test_claude_codes_settings_keep_their_layout_mode_and_link(fronts, tmp_path):
    before = b'{\r\n\t"cost": 1.50,\r\n\t"permissions": {"allow": ["Read"], "deny": []}\r\n}'
    (target := tmp_path / "dotfile.json").write_bytes(before)
    target.chmod(0o664)
    (link := Path.home() / ".claude" / "settings.json").parent.mkdir(parents=True)
    link.symlink_to(target)
    install.add_rules(ALLOW_RULES)
    assert json.loads(target.read_text())["permissions"]["allow"] == ["Read", *ALLOW_RULES]
    install.remove_traces()
    assert (link.is_symlink(), link.read_bytes()) == (True, before)
    assert target.stat().st_mode & 0o777 == 0o664


def test_a_hook_that_the_user_added_to_our_file_in_copilot_stays(memory):
    copilot, theirs = HOSTS["copilot"].installer, {"type": "command", "bash": "audit.sh"}
    copilot.install(memory.home, QUIET)
    path = Path.home() / ".copilot" / "hooks" / "backtrail.json"
    config_files.edit(path, lambda config: config["hooks"]["Stop"].append(theirs))
    copilot.install(memory.home, QUIET)
    copilot.uninstall()
    assert json.loads(path.read_text()) == {"version": 1, "hooks": {"Stop": [theirs]}}


@pytest.mark.parametrize("agent", sorted(HOSTS.keys() - {"claude-code"}))
def test_each_skill_is_named_as_its_folder(memory, monkeypatch, agent):
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    HOSTS[agent].installer.install(memory.home, QUIET)
    names = {p.parent.name: p.read_text().split("\n")[1] for p in Path.home().rglob("SKILL.md")}
    assert "backtrail-remember" in names
    assert names == {folder: f"name: {folder}" for folder in names}


def test_uninstall_keeps_a_hook_that_the_user_added_to_our_group(memory, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(memory.repo))
    CODEX.installer.install(memory.home, QUIET)
    path, theirs = memory.repo / "hooks.json", {"type": "command", "command": "audit.sh"}
    written = json.loads(path.read_text())
    written["hooks"]["Stop"][0]["hooks"].append(theirs)
    path.write_text(json.dumps(written))
    CODEX.installer.uninstall()
    assert json.loads(path.read_text()) == {"hooks": {"Stop": [{"hooks": [theirs]}]}}
