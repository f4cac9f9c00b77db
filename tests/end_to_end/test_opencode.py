"""The real opencode shares one memory with other clients."""

import json

import pytest

from tests.conftest import program
from tests.support.chat_model import calls, says
from tests.support.drive_opencode import run_opencode
from tests.support.memory import Memory

FINDING = "The cart fails because nothing gives the price a value."


def story(memory):
    records = memory.records("prompt", "reply", "tool")
    ours = [one for one in records if one.agent == "opencode"]
    return sorted((one.uid, one.text, one.origin, one.role, one.call, one.subagent) for one in ours)


def test_its_work_is_recalled_elsewhere_and_it_is_told_of_others(box, memory):
    opencode, cart = program("opencode"), box.repo / "cart.py"
    box.cli("install", "--agent", "opencode")
    box.start()
    box.cli("remember", "Jars are glass", "--pin")
    cart.write_text("total = price\n")
    script = [
        calls("bash", FINDING, command="python3 cart.py"),
        calls("read", filePath="missing.py"),
        calls("edit", filePath=str(cart), oldString="total", newString="price = 3\ntotal"),
        calls("bash", command="python3 cart.py"),
        calls("task", description="Count", prompt="Count the quinces", subagent_type="general"),
        calls("bash", command="echo 12"),
        says("Twelve."),
        calls("bash", command=f"{box.home.launcher} remember 'Lids are tin'"),
        says("Mended."),
    ]
    requests = run_opencode(opencode, box, "Mend the cart", script)
    assert [request.count("Jars are glass") for request in requests] == [1] * len(script)
    box.cli("flush")

    other = box.session()
    assert "Mend the cart\n- State: The agent said: Mended." in other.start().context
    other.prompt("Make the jam")
    other.bash("echo quince > jam.txt")
    other.reply("Jammed.")
    other.end()
    box.cli("flush")

    cart.write_text("\ntotal = price\n")
    script = [
        calls("backtrail_search", query="jam.txt"),
        calls("bash", command="python3 cart.py"),
        says("I see."),
    ]
    first, found, hinted = run_opencode(opencode, box, "Hello", script)
    assert "Make the jam" in first
    assert "mem-search" in first
    assert "Records of project shop" in json.loads(found)["messages"][-1]["content"]
    assert "Fixed by adding `price = 3`" in json.loads(hinted)["messages"][-1]["content"]

    assert box.titles(type="prompt") == ["Mend the cart", "Make the jam", "Hello"]
    assert box.cli("import", "opencode", "--json")["added"] == 0
    box.cli("stop")
    live = Memory(box.folder / "unused", box.home)
    origins = {note.text: note.origin for note in live.records("note")}
    assert origins == {"Jars are glass": "user", "Lids are tin": "agent"}
    memory.load(box.user_home / ".local" / "share" / "opencode" / "opencode.db")
    assert FINDING in memory.texts("reply")
    assert story(memory) == story(live)
    live.facade.close()


OWN_TITLES = {"agent": {"title": {"model": "other/m", "prompt": "Name this chat."}}}


@pytest.mark.parametrize("config", [{}, OWN_TITLES])
def test_the_title_model_gets_neither_the_briefing_nor_a_hint(box, config):
    box.cli("install", "--agent", "opencode")
    box.start()
    box.cli("remember", "Jars are glass", "--pin")
    box.cli("remember", "Quince jam needs pectin and lemon in the copper kettle of Zorblatt")
    prompt, chores = "Why does quince jam need pectin and lemon in the copper kettle?", []
    script = [calls("bash", command="echo 12"), says("It sets.")]
    requests = run_opencode(program("opencode"), box, prompt, script, chores=chores, **config)
    for request in requests:
        assert "Jars are glass" in request and "This may bear on the request" in request
    (title,) = chores
    assert prompt in title
    assert "Jars are glass" not in title and "Zorblatt" not in title
