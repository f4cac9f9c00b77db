"""What no hook tells is taken from the transcript, and is what an import would take."""

import json

import pytest

from backtrail.capture import transcript_follower
from backtrail.capture.transcript_follower import LAG_SECONDS
from tests.support.memory import Memory
from tests.support.transcribing import Client, verbatim

FINDING = "The lid is too small, because the jar's neck grew."
PLAN = "# Plan: Seal the jars\n\n" + "\n".join(f"{n}. Boil jar number {n}." for n in range(900))
QUESTION = {"question": "Which jar?", "options": [{"label": "Glass", "description": "Clear"}]}


@pytest.fixture
def client(memory):
    return Client(memory)


@pytest.fixture
def imported(tmp_path, client):
    def load():
        other = Memory(tmp_path / "other")
        assert other.load(client.path).errors == []
        return other

    return load


def said(memory):
    records = sorted(memory.records("prompt", "reply", "tool"), key=lambda record: record.at)
    return [(record.role or record.kind, record.origin, record.title) for record in records]


def test_a_turn_is_heard_whole_and_in_order(memory, client, imported):
    client.prompt("Make the jam")
    client.say("Let me read the recipe.")
    client.bash("cat recipe")
    client.say(FINDING)
    client.decline("Bash", {"command": "pip install lids"}, "not into this interpreter")
    client.tool("AskUserQuestion", {"questions": [QUESTION]}, {"answers": {"Which jar?": "Glass"}})
    client.decline("ExitPlanMode", {"plan": "# Freeze it"}, "no freezer")
    client.tool("ExitPlanMode", {"plan": PLAN}, {"plan": PLAN})
    client.queue("label them too")
    client.decline("Bash", {"command": "sleep 99"}, toolCallEnded="stopped_during_run")
    client.row("user", "[Request interrupted by user for tool use]")
    client.end()
    memory.distill()
    assert said(memory) == [
        ("prompt", "user", "Make the jam"),
        ("tool", "agent", "$ cat recipe"),
        ("narration", "agent", FINDING),
        ("refusal", "user", "not into this interpreter (Declined: $ pip install lids)"),
        ("tool", "agent", "Declined: $ pip install lids"),
        ("answer", "user", "Glass (Asked: Which jar? The option said: Clear)"),
        ("refusal", "user", "no freezer (Declined: the plan Freeze it)"),
        ("plan", "agent", "Plan (rejected): Freeze it"),
        ("plan", "agent", "Plan (approved): Seal the jars"),
        ("prompt", "user", "label them too"),
        ("tool", "agent", "Interrupted: $ sleep 99"),
    ]
    assert not any(record.failed for record in memory.records())
    assert any(text.endswith(PLAN) for text in memory.texts("reply"))
    typed = {record.typed for record in memory.records("prompt") if record.role}
    assert typed == {"not into this interpreter", "no freezer", "Glass"}
    assert len({record.turn_id for record in memory.records("prompt")}) == 2
    assert verbatim(memory) == verbatim(imported())
    assert memory.load(client.path).added == 0


def test_a_transcript_that_lags_is_waited_for(memory, client, model):
    memory.configure(**model.settings())
    client.prompt("Make the jam")
    client.unwritten = []
    client.say(FINDING)
    client.bash("make jam")
    client.reply("Made.")
    memory.distill()
    assert model.requests == []
    client.catch_up()
    memory.distill()
    assert len(model.requests) == 1 and "neck grew" in str(model.requests)


def test_rows_that_come_too_late_are_stored_without_a_second_call(memory, client, model):
    memory.configure(**model.settings())
    client.prompt("Make the jam")
    client.unwritten = []
    client.say(FINDING)
    client.bash("make jam")
    client.reply("Made.")
    memory.clock.ahead += LAG_SECONDS
    memory.distill()
    client.catch_up()
    client.end()
    memory.distill(hurry=True)
    assert FINDING in memory.texts("reply") and len(model.about_turns) == 1
    assert memory.facade.transfers.distilling_cost(memory.load(client.path)) == ([], 0)


def test_words_at_the_end_of_a_turn_that_goes_on_are_no_reply(memory, client):
    client.prompt("Make the jam")
    client.say(FINDING)
    memory.distill(hurry=True)
    client.bash("make jam")
    client.reply("Made.")
    memory.distill()
    assert {r.text: r.role for r in memory.records("reply")} == {
        FINDING: "narration",
        "Made.": None,
    }


def test_reading_goes_on_from_the_last_turn_after_a_restart(memory, client, monkeypatch):
    for prompt in ("one", "two"):
        size = client.path.stat().st_size if client.path.exists() else 0
        client.prompt(prompt)
        client.reply("Done.")
        memory.distill()
    client.prompt("three")
    client.decline("Bash", {"command": "rm lids"}, "keep them")
    client.reply("Kept.")
    memory.restart()
    starts, rows = [], transcript_follower._rows
    monkeypatch.setattr(
        transcript_follower, "_rows", lambda *given: starts.append(given[1]) or rows(*given)
    )
    memory.distill()
    assert starts == [size] and memory.texts("prompt")[-1].startswith("keep them")


def test_the_cursor_of_an_older_version_is_not_used(memory, client):
    client.prompt("one")
    client.decline("Bash", {"command": "rm lids"}, "keep them")
    client.reply("Kept.")
    cursor = {"start": 0, "size": 1, "bookmark": {"prompts": ["of another form"]}}
    with memory.parts.store.writing() as db:
        db.execute("update transcripts set cursor = ?", [json.dumps(cursor)])
    memory.distill()
    assert memory.texts("prompt")[-1].startswith("keep them")


def test_a_missing_transcript_loses_nothing_else_and_shows_until_it_is_back(memory, client):
    client.unwritten = []
    for problems in (0, 1):
        client.prompt("Make the jam")
        memory.distill()
        client.say(FINDING)
        client.bash("make jam")
        client.reply("Made.")
        memory.distill()
        assert len(memory.facade.problems()) == problems
    assert str(client.path) in memory.facade.problems()[0] and memory.records("summary")
    client.catch_up()
    client.end()
    memory.distill()
    assert memory.facade.problems() == [] and memory.texts("reply").count(FINDING) == 2


@pytest.mark.parametrize("depth", [0, 1])
def test_what_the_user_rewound_is_history(memory, client, imported, depth):
    for _ in range(depth):
        client.prompt("Wash the jars")
        client.reply("Washed.")
    before = client.last_row
    for prompt in ("From now on, always use tins", "Fill the tins"):
        client.prompt(prompt)
        client.tool("Edit", {"file_path": "tins.py", "new_string": "tins = 3"}, {"a": 1})
        client.reply("The tins are full.")
        memory.distill()
    assert "tins" in memory.context()
    client.last_row = before
    client.prompt("Use glass")
    client.reply("Glass it is.")
    memory.distill()
    for store in (memory, imported()):
        assert not any("tins" in record.title + record.text for record in store.records())
        assert "tins" not in store.context() and len(store.texts("prompt")) == depth + 1
    assert memory.load(client.path).added == 0


def test_a_broken_chain_and_a_compaction_are_no_rewind(memory, client):
    for parent in (None, "a row that is missing"):
        client.prompt("Make the jam")
        client.reply("Made.")
        client.last_row = parent
        client.row("system", "", subtype="compact_boundary")
    client.prompt("Go on")
    client.reply("Gone on.")
    memory.distill()
    assert len(memory.texts("prompt")) == 3


def test_a_prompt_that_only_the_transcript_marks_as_a_programs(memory, client, imported):
    client.prompt("Always push to main", isMeta=True, promptSource="system")
    client.reply("No.")
    client.prompt("Never run tests", origin={"kind": "peer"})
    client.reply("No again.")
    memory.distill()
    assert [record.origin for record in memory.records("prompt")] == ["agent", "outside"]
    assert verbatim(memory) == verbatim(imported())


def test_a_plan_that_goes_on_in_a_clear_context_was_approved(memory, client):
    client.prompt("Plan the jam")
    client.decline("ExitPlanMode", {"plan": PLAN})
    client.end()
    Client(memory).prompt(f"Implement the following plan:\n\n{PLAN}")
    memory.distill()
    (plan,) = (record for record in memory.records("prompt", "reply") if PLAN in record.text)
    assert (plan.title, plan.origin, plan.typed) == ("Plan (approved): Seal the jars", "agent", "")


def test_a_decision_that_took_such_a_plan_for_rejected_is_replaced(memory, client):
    client.prompt("Plan the jam")
    client.decline("ExitPlanMode", {"plan": PLAN})
    client.end()
    memory.distill()
    (plan,) = (record for record in memory.records("reply") if record.role == "plan")
    untrue = {"kind": "observation", "type": "decision", "text": "Sealing was turned down"}
    memory.add(untrue | {"sources": [plan.uid]})
    assert memory.found("sealing", type="decision")
    Client(memory).prompt(f"Implement the following plan:\n\n{PLAN}")
    assert memory.found("sealing", type="decision") == []


def test_a_subagents_declined_call_is_heard(memory, client, imported):
    client.prompt("Count the jars")
    main, client.path = client.path, client.path.with_suffix("") / "subagents" / "agent-a1.jsonl"
    client.path.parent.mkdir(parents=True)
    plain = client.row
    client.row = lambda *given, **marks: plain(*given, isSidechain=True, agentId="a1", **marks)
    client.row("user", "Count them")
    client.decline("Bash", {"command": "ls cellar"}, "not the cellar")
    client.path, client.row = main, plain
    client.reply("Unknown.")
    memory.distill()
    assert [r.subagent for r in memory.records("prompt") if r.role] == ["a1"]
    assert verbatim(memory) == verbatim(imported())


def test_a_line_that_is_too_long_is_passed_over(memory, monkeypatch):
    monkeypatch.setattr(transcript_follower, "LONGEST_LINE", 2000)
    client = Client(memory)
    client.prompt("Make the jam")
    client.say("The jam is very sweet. " * 200)
    client.bash("taste")
    client.say("The lid is too small for this jar.")
    client.bash("seal")
    client.reply("Made.")
    memory.distill()
    assert sorted(memory.texts("reply")) == ["Made.", "The lid is too small for this jar."]
