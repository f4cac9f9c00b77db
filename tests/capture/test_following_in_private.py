"""Every switch holds for what comes through a transcript. Each test scans the data folder."""

import pytest

from tests.support.sandbox import files_holding
from tests.support.transcribing import Client

WORD = "walnut9083"
ECHO = f"The door opens with {WORD}, as it turns out."
KEPT = "The lid is too small for this jar."


@pytest.fixture
def client(memory):
    return Client(memory)


def work(client, prompt, narration):
    client.prompt(prompt)
    client.say(narration)
    client.bash("make jam")
    client.reply("Made.")


def assert_is_nowhere(memory, client):
    """While an ordinary turn of the same session is heard."""
    work(client, "Go on", KEPT)
    memory.distill()
    assert KEPT in memory.texts("reply") and WORD in client.path.read_text()
    assert files_holding(memory.home.path, WORD) == []


def test_a_turn_that_ran_without_hooks(memory, client):
    work(client, "Start", "The pot is on the stove already.")
    client.has_hooks = False
    work(client, "Open the door", ECHO)
    client.has_hooks = True
    assert_is_nowhere(memory, client)


@pytest.mark.parametrize("is_midway", [False, True])
def test_a_pause(memory, client, is_midway):
    if is_midway:
        client.prompt("Open the door")
    memory.facade.pause()
    if not is_midway:
        client.prompt("Open the door")
    client.say(ECHO)
    client.bash(f"open {WORD}")
    memory.facade.resume()
    client.reply("Opened.")
    assert_is_nowhere(memory, client)


@pytest.mark.parametrize("prompt", [f"Use <private>{WORD}</private>", "<private>Open it</private>"])
def test_a_private_prompt_with_the_worker_restarted(memory, client, prompt):
    work(client, prompt, ECHO)
    memory.restart()
    assert_is_nowhere(memory, client)


def test_narration_long_after_a_private_prompt_and_a_restart(memory, client):
    for prompt in (f"Use <private>{WORD}</private>", "Stir", "Stir again"):
        work(client, prompt, "The pot is on the stove already.")
        memory.distill()
    memory.restart()
    work(client, "Open the door", ECHO)
    assert_is_nowhere(memory, client)
    assert ECHO.replace(WORD, "[private]") in memory.texts("reply")


@pytest.mark.parametrize("way", ["refusal", "answer", "queue"])
def test_private_text_within_a_turn_whose_echoes_were_stored(memory, client, model, way):
    memory.configure(**model.settings())
    client.prompt("Open the door")
    text = f"use <private>{WORD}</private>"
    if way == "refusal":
        client.decline("Bash", {"command": "open"}, text)
    elif way == "answer":
        asked = {"questions": [{"question": "How?"}]}
        client.tool("AskUserQuestion", asked, {"answers": {"How?": text}})
    else:
        client.queue(text)
    memory.restart()
    client.bash(f"open {WORD}")
    memory.remember(f"The code is {WORD}", caller=memory.agent)
    client.reply(ECHO)
    assert bool(files_holding(memory.home.path, WORD)) == (way != "answer")  # which has a hook
    memory.facade.back_up(by_hand=True)
    assert_is_nowhere(memory, client)
    assert model.requests and WORD not in str(model.requests)
    assert "$ open [private]\n---\ndone" in memory.texts("tool")


def test_an_excluded_folder_and_a_skipped_tool(memory, client, tmp_path):
    memory.configure(excluded_projects=["hush"], skip_tools=["mcp__vault__*", "ExitPlanMode"])
    client.prompt("Open the door")
    client.decline("Read", {"file_path": str(tmp_path / "hush" / WORD)}, "not that")
    client.decline("mcp__vault__get", {"name": WORD}, "nor that")
    client.decline("ExitPlanMode", {"plan": ECHO}, "no")
    client.reply("Left.")
    work(Client(memory, tmp_path / "hush"), "Open it", ECHO)
    assert_is_nowhere(memory, client)


def test_a_prompt_that_is_forgotten_before_its_turn_is_read(memory, client):
    client.prompt(f"Use {WORD}")
    client.say(ECHO)
    client.bash("open")
    memory.forget(matching=WORD)
    client.reply("Opened.")
    assert_is_nowhere(memory, client)


def test_a_session_that_was_forgotten_and_goes_on(memory, client):
    work(client, "Open the door", ECHO)
    memory.forget(session=client.session.id)
    assert files_holding(memory.home.path, client.path.name) == []
    assert_is_nowhere(memory, client)


@pytest.mark.parametrize("kind", ["prompt", "reply"])
def test_a_forgotten_turn_whose_narration_was_never_stored(memory, client, kind):
    """As under 0.1.0, which read no transcript."""
    client.session.send = lambda event, transcript_path, send=client.session.send, **fields: send(
        event, **fields
    )
    work(client, "Before", KEPT)
    client.prompt(f"Use {WORD}" if kind == "prompt" else "Open it")
    client.say(ECHO)
    client.decline("ExitPlanMode", {"plan": ECHO}, f"not {WORD}")
    client.reply(f"Used {WORD}." if kind == "reply" else "Opened.")
    work(client, "After", ECHO)
    memory.distill()
    memory.forget(matching=WORD)
    assert memory.load(client.path).added == 1 and KEPT in memory.texts("reply")
    assert files_holding(memory.home.path, WORD) == []


def test_forgetting_a_prompt_offers_the_narration_that_repeats_it(memory, client):
    work(client, f"Use {WORD}", ECHO)
    memory.distill()
    (prompt,) = memory.records("prompt")
    assert [one.role for one in memory.forget(prompt.id, dry_run=True).offered] == ["narration"]
    memory.forget(prompt.id, with_sources=True)
    assert_is_nowhere(memory, client)


def test_a_client_that_goes_on_by_itself_without_hooks(memory, client):
    work(client, "Start", "The pot is on the stove already.")
    client.has_hooks, client.turn = False, "resumed"
    client.row("user", "Continue from where you left off.", isMeta=True)
    client.say(ECHO)
    client.bash("open")
    client.row("user", f"Summary:\n{ECHO}", isCompactSummary=True)
    client.has_hooks = True
    assert_is_nowhere(memory, client)
