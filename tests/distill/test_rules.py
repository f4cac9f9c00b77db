from backtrail.model import Summary


def distilled(memory):
    memory.distill()
    (summary,) = memory.records("summary")
    observations = [(record.type, record.title) for record in memory.records("observation")]
    return observations, Summary.from_text(summary.text)


def test_a_failure_then_an_edit_then_a_pass_is_a_fix(memory):
    memory.session().turn()
    observations, summary = distilled(memory)
    assert observations == [("bugfix", "Fixed in cart.py: AssertionError: 3 != 6")]
    assert memory.records("observation")[0].sources == [r.id for r in memory.records("tool")]
    assert "cart.py" in summary.completed and summary.next_steps == ""


def test_a_failure_that_stays_is_a_next_step_even_behind_a_pipe(memory):
    session = memory.session()
    session.prompt("upgrade the parser")
    session.edit("parser.py")
    session.bash("cd app && uv run pytest -q | tail -3", "E  KeyError: 'name'\n1 failed in 0.1s")
    session.bash("grep frob parser.py", fails=True)
    session.reply("Upgraded.")
    observations, summary = distilled(memory)
    assert [kind for kind, _ in observations] == ["change", "discovery"]
    assert summary.next_steps == "`uv run pytest -q` still fails: KeyError: 'name'."


def test_a_request_with_no_tool_call_claims_no_work(memory):
    session = memory.session()
    session.prompt("add rate limiting")
    session.reply("I have added rate limiting.")
    observations, summary = distilled(memory)
    assert (observations, summary.request, summary.completed) == ([], "add rate limiting", "")


def test_talk_alone_may_give_a_preference_or_a_decision(memory):
    session = memory.session()
    session.prompt(
        "Never mind that. Always use tabs here. Let's go with SQLite. Do we always test?"
    )
    session.reply("Understood.")
    observations, _ = distilled(memory)
    assert observations == [
        ("preference", "Always use tabs here."),
        ("decision", "Let's go with SQLite."),
    ]


def test_open_tasks_are_next_steps(memory):
    session = memory.session()
    session.prompt("do both")
    for number, subject in enumerate(["Write the parser", "Write the docs"], 1):
        session.tool("TaskCreate", {"subject": subject}, {"task": {"id": str(number)}})
    session.tool("TaskUpdate", {"taskId": "1", "status": "completed"}, {})
    session.reply("One is done.")
    assert distilled(memory)[1].next_steps == "Open tasks: Write the docs."


def test_a_short_prompt_is_explained_by_what_it_answers(memory):
    session = memory.session()
    session.prompt("what is slow?")
    session.reply("The join. Should I add an index?")
    session.prompt("yes")
    session.reply("Added.")
    memory.distill()
    assert memory.records("summary")[1].title == "yes (in answer to: Should I add an index?)"


def test_a_pass_of_other_tests_is_no_fix(memory):
    session = memory.session()
    session.bash("pytest tests/test_cart.py", "E  AssertionError: 3 != 6", fails=True)
    session.edit("README.md")
    session.bash("pytest tests/test_other.py", "1 passed")
    session.reply("Next: mend the cart.")
    observations, summary = distilled(memory)
    assert "bugfix" not in dict(observations)
    assert summary.next_steps.endswith("still fails: AssertionError: 3 != 6. mend the cart.")
