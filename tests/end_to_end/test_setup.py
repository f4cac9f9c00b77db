"""`setup` in a terminal: from a folder of transcripts to an enforced lesson."""

import os
import pty
import subprocess

import pytest

from tests.support.sandbox import wait_for
from tests.support.transcribing import Client

RULE = "Change the example too."
WHEN = {"on": "done", "changed": ["config.py"], "unless_changed": ["example.py"]}


@pytest.fixture
def history(box, memory, model):
    client = Client(memory, box.repo, has_hooks=False)
    client.prompt("Add a timeout setting")
    client.tool("Edit", {"file_path": str(box.repo / "config.py"), "new_string": "T = 1"}, {})
    client.tool("ToolSearch", {"query": "edit"}, {})
    client.reply("Added.")
    client.prompt("you forgot the example")
    client.reply("Sorry.")
    (folder := box.user_home / ".claude" / "projects" / "shop").mkdir(parents=True)
    client.path.rename(folder / client.path.name)
    change = {"type": "preference", "text": RULE, "quote": "forgot the example", "when": WHEN}
    model.answers = [{"changes": [change], "goal": "A timeout"}]
    # The budget of a day would not pay for a single request.
    box.configure(**model.settings(), daily_token_budget=100)
    box.start()


def in_a_terminal(box, command, *answers):
    """Type the answers ahead, and return what the command printed."""
    ours, theirs = pty.openpty()
    os.write(ours, "".join(f"{answer}\n" for answer in answers).encode())
    try:
        done = subprocess.run(
            [box.root / "bin" / "backtrail", *command.split()],
            env=box.env,
            cwd=box.user_home,
            stdin=theirs,
            capture_output=True,
            text=True,
            timeout=120,
        )
    finally:
        os.close(ours)
        os.close(theirs)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_it_links_imports_learns_at_once_and_reviews(box, history):
    printed = in_a_terminal(box, "setup", "y", "y", "y", "y", "what", "e")
    for part in ('You said: "you forgot the example"', "fired in 1 of 2 turns", "is enforced"):
        assert part in printed
    assert "excluded" not in printed and "export PATH=" in printed
    (lesson,) = box.cli("lessons", "--json")["results"]
    assert (lesson["text"], lesson["enforced"]) == (RULE, True)
    wait_for(lambda: box.cli("threads", "--json")["results"][0]["title"] == "A timeout")
    assert "setup" not in box.session().start().line
    link = box.user_home / ".local" / "bin" / "backtrail"
    assert subprocess.run([link, "status"], env=box.env, capture_output=True).returncode == 0
    box.cli("uninstall", "--yes")
    assert not link.is_symlink()


def test_each_step_can_be_skipped_and_taken_up_later(box, model, history):
    assert "setup` learns from your past sessions" in box.session().start().line
    assert "To import your past sessions from Claude Code" in in_a_terminal(box, "setup --yes")
    assert box.titles(project="*") == []
    in_a_terminal(box, "setup", "n", "y", "n")
    assert box.titles(project="*") and model.requests == []
    in_a_terminal(box, "setup", "n", "n", "y", "y", "d")
    assert len(box.cli("lessons", "--rejected", "--json")["results"]) == 1
