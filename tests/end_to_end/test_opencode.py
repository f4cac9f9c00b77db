"""The real opencode shares one memory with other clients."""

import json

import pytest

from tests.conftest import program
from tests.support import errands
from tests.support.chat_model import calls, says
from tests.support.drive_opencode import run_opencode
from tests.support.errands import FINDING, FIX, JAM, LID, SLOPPY_FIX


def story(memory):
    records = memory.records("prompt", "reply", "tool")
    ours = [one for one in records if one.agent == "opencode"]
    return sorted((one.uid, one.text, one.origin, one.role, one.call, one.subagent) for one in ours)


def test_its_work_is_recalled_elsewhere_and_it_is_told_of_others(box, memory):
    opencode, cart = program("opencode"), box.repo / "cart.py"
    box.cli("install", "--agent", "opencode")
    errands.prepare(box)
    box.cli("remember", "Jars are glass", "--pin")
    errands.make_the_jam(box)
    script = [
        calls("backtrail_search", query="jam.txt"),
        calls("bash", FINDING, command=JAM),
        calls("read", filePath="missing.py"),
        calls("edit", filePath=str(cart), oldString="total", newString=SLOPPY_FIX),
        calls("edit", filePath=str(cart), oldString="total", newString=FIX),
        calls("task", description="Count", prompt="Count the quinces", subagent_type="general"),
        calls("bash", command="echo 12"),
        says("Twelve."),
        calls("bash", command=f"{box.home.launcher} remember 'Lids are tin'"),
        *(calls("bash", command=LID), calls("bash", command=LID), says("Mended.")),
    ]
    requests = run_opencode(opencode, box, "Mend the cart", script)
    assert [request.count("Jars are glass") for request in requests] == [1] * len(script)
    assert "Make the jam" in requests[0]
    assert "mem-search" in requests[0]
    assert "Records of project shop" in json.loads(requests[1])["messages"][-1]["content"]
    errands.assert_it_was_reminded_and_held(box, requests[-1], can_go_on=False)
    assert "Mend the cart" in box.session().start().context

    assert box.cli("import", "opencode", "--json")["added"] == 0
    memory.load(box.user_home / ".local" / "share" / "opencode" / "opencode.db")
    assert FINDING in memory.texts("reply")
    with errands.memory_of(box) as live:
        origins = {note.text: note.origin for note in live.records("note")}
        assert (origins["Jars are glass"], origins["Lids are tin"]) == ("user", "agent")
        assert story(memory) == story(live)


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
