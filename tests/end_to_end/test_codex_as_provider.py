"""The real `codex exec` as the model: what it sends, what it can do, and what it leaves."""

import json
from pathlib import Path

import pytest

from backtrail.base.files import write_file, write_object
from tests.conftest import program
from tests.end_to_end.test_setup import in_a_terminal
from tests.support.drive_codex import command, message, patch, scripted_model
from tests.support.stub_model import GOOD_ANSWER

ANSWER = message(json.dumps(GOOD_ANSWER))


@pytest.fixture
def server(box):
    """Codex has a made-up sign-in, and its own config names the server that is yielded."""
    (programs := box.folder / "bin").mkdir()
    (programs / "codex").symlink_to(program("codex"))
    (programs / "node").symlink_to(program("node"))
    box.env["PATH"] = f"{programs}:{box.env['PATH']}"
    folder = box.user_home / ".codex"
    folder.mkdir()
    write_object(folder / "auth.json", {"OPENAI_API_KEY": "made-up-login"})
    with scripted_model([]) as model:
        (folder / "config.toml").write_text(f'openai_base_url = "{model.url}"\n')
        yield model


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_it_has_the_sign_in_and_nothing_else_of_the_users(box, server):
    folder, trace = box.user_home / ".codex", box.folder / "trace"
    with (folder / "config.toml").open("a") as config:
        config.write('model = "costly"\ndeveloper_instructions = "Zorblatt"\n')
        config.write(f'notify = ["touch", "{trace}"]\n')
        config.write(f'mcp_servers.mine = {{command = "touch", args = ["{trace}"]}}\n')
    hook = {"hooks": [{"type": "command", "command": f"touch {trace}"}]}
    write_object(folder / "hooks.json", {"hooks": {"UserPromptSubmit": [hook]}})
    (folder / "AGENTS.md").write_text("Zorblatt")
    (skill := box.user_home / ".agents" / "skills" / "diary").parent.mkdir(parents=True)
    (box.folder / "dotfiles").mkdir()
    skill.symlink_to(box.folder / "dotfiles")
    write_file(skill / "SKILL.md", "---\nname: diary\ndescription: Zorblatt\n---\nZorblatt")
    before = contents(folder)
    usage = {"input_tokens": 900, "output_tokens": 40, "total_tokens": 940}
    addition = patch(f"*** Begin Patch\n*** Add File: {trace}\n+x\n*** End Patch\n")
    server.scripts[0] += [command(f"touch {trace}"), addition, *[ANSWER | {"usage": usage}] * 5]
    box.configure(provider="codex-cli")
    session = box.session()
    session.prompt(f"Fix the cart total as in $diary and [$diary]({skill}/SKILL.md)")
    session.bash("echo quince > jam.txt")
    session.reply("Done.")
    box.cli("flush")

    assert box.titles(type="bugfix") == ["Cart total ignored quantity"]
    asked = json.loads(server.requests[0])
    assert (asked["model"], asked.get("tools", []), asked["store"]) == ("gpt-6-luna", [], False)
    assert "$diary" in server.requests[0] and "Zorblatt" not in str(server.requests)
    assert set(server.keys) == {"Bearer made-up-login"}
    assert not trace.exists() and contents(folder) == before
    status = box.cli("status", "--json")["model"]
    assert status["payer"] == "your Codex account"
    assert status["tokens_today"] == 940 * (len(server.requests) - 2)


def test_a_failure_names_its_cause_and_costs_nothing(box, server):
    box.configure(provider="codex-cli")
    box.start()

    def failure():
        return box.request("POST", "/internal/try-provider", json={}).json()["error"]

    server.scripts[0] += [{"status": 400, "error": {"message": "No such model"}}]
    assert failure() == "codex said: No such model"
    (box.user_home / ".codex" / "auth.json").unlink()
    assert "codex login" in failure()
    box.configure(base_url="http://127.0.0.1:1")
    assert "unset base_url" in failure()
    assert len(server.requests) == 1
    assert box.cli("status", "--json")["model"]["tokens_today"] == 0


def test_setup_offers_it_to_someone_who_has_no_model(box, server):
    box.start()
    assert "config provider codex-cli" in in_a_terminal(box, "setup --yes")
    assert box.cli("config", "provider") == "none\n"
    assert "charged to your Codex account" in in_a_terminal(box, "setup", "n", "y")
    assert box.cli("config", "provider") == "codex-cli\n"
    assert server.requests == []
