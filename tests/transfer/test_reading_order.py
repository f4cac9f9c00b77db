"""An import stores the last two weeks first, but never a session before one that it stems from."""

from tests.support.transcribing import Client

DAY = 86_400


def session(memory, prompt, days_later=0):
    memory.clock.ahead += days_later * DAY
    client = Client(memory, has_hooks=False)
    client.prompt(prompt)
    client.reply("It is done.")
    return client


def prompts_as_stored(memory):
    return [record.text for record in sorted(memory.records("prompt"), key=lambda r: r.id)]


def test_the_last_two_weeks_come_first(memory):
    session(memory, "Dig the bed")
    session(memory, "Sow the beans", 30)
    memory.load(session(memory, "Water them", 10).path.parent)
    assert prompts_as_stored(memory) == ["Sow the beans", "Water them", "Dig the bed"]


def test_a_recent_fork_brings_its_old_parent_forward(memory):
    session(memory, "Dig the bed")
    parent = session(memory, "Sow the beans", 30)
    memory.clock.ahead += 30 * DAY
    memory.load(parent.fork("Water them").path.parent)
    assert prompts_as_stored(memory) == ["Sow the beans", "Water them", "Dig the bed"]
    assert {r.session for r in memory.records() if r.text == "Sow the beans"} == {parent.session.id}
