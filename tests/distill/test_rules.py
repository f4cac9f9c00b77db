import pytest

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


def test_talk_alone_may_give_a_decision(memory):
    session = memory.session()
    session.prompt(
        "Never mind that. Always use tabs here. Let's go with SQLite. Do we always test?"
    )
    session.reply("Understood.")
    observations, _ = distilled(memory)
    assert observations == [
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


@pytest.mark.parametrize(
    ("reply", "left"),
    [
        ("## Next Steps\n\nNone.", ""),
        ("Remaining carts are summed in order.", ""),
        ("Next request has the header set.", ""),
        ("Orders that are not yet paid are skipped.", ""),
        ("Once it is parsed, we still need to read each line:", ""),
        ("If the build still fails, look at the log.", ""),
        ("I haven't run the migration yet.", "I haven't run the migration yet."),
        ("Two of the cart tests still fail.", "Two of the cart tests still fail."),
        ("Remaining: run `go vet ./... -v` once.", "Remaining: run `go vet ./... -v` once."),
    ],
)
def test_only_what_the_agent_says_is_left_is_a_next_step(memory, reply, left):
    session = memory.session()
    session.prompt("tidy the cart totals")
    session.reply(reply)
    assert distilled(memory)[1].next_steps == left


def test_a_failure_with_no_diagnostic_quotes_no_line(memory):
    session = memory.session()
    session.prompt("run the cart suite")
    session.bash("make test", "\n".join(f"ok  shop/{n} (cached)" for n in "abcd"), fails=True)
    session.reply("It is red.")
    assert distilled(memory)[1].next_steps == "`make test` still fails."


def test_a_short_prompt_is_explained_by_what_it_answers(memory):
    session = memory.session()
    session.prompt("what is slow?")
    session.reply("The join. Should I add an index?")
    session.prompt("yes")
    session.reply("Added.")
    memory.distill()
    assert memory.records("summary")[1].title == "Add an index"


def test_a_pass_of_other_tests_is_no_fix(memory):
    session = memory.session()
    session.bash("pytest tests/test_cart.py", "E  AssertionError: 3 != 6", fails=True)
    session.edit("README.md")
    session.bash("pytest tests/test_other.py", "1 passed")
    session.reply("Next: mend the cart.")
    observations, summary = distilled(memory)
    assert "bugfix" not in dict(observations)
    assert summary.next_steps == "mend the cart."


@pytest.mark.parametrize(
    ("command", "output", "is_left_failing"),
    [
        ("pytest", "error: connection failed\n3 passed in 1s", False),
        ("pytest | tail", "error: connection failed\n3 passed in 1s", False),
        ("go test ./... | tail", "fatal: no remote\nok  \tshop\t0.2s", False),
        ("pytest | tail -1", "1 failed, 2 passed in 1s", True),
        ("bun test 2>&1 | tail", " 4 pass\n 1 fail", True),
        ("make lint || true", "a.go:1:1: unwrapped (wrapcheck)\n1 issues:", True),
    ],
)
def test_a_runs_own_verdict_decides(memory, command, output, is_left_failing):
    session = memory.session()
    session.prompt("run the checks")
    session.bash(command, output)
    session.reply("Ran them.")
    assert ("still fails" in distilled(memory)[1].next_steps) == is_left_failing


@pytest.mark.parametrize("later", ["PYTHONPATH=src pytest", "edit", "edit, make test"])
def test_still_fails_is_not_said_of_what_may_have_been_mended(memory, later):
    session = memory.session()
    session.prompt("run the checks")
    session.bash("pytest", "E   ModuleNotFoundError: No module named 'shop'", fails=True)
    for step in later.split(", "):
        session.edit("conftest.py") if step == "edit" else session.bash(step, "3 passed")
    session.reply("Done.")
    observations, summary = distilled(memory)
    assert "still fails" not in summary.next_steps
    assert not any(" failed: " in title for _, title in observations)


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        ("yes", "Refunds now round down to whole cents."),
        ("Implement the following plan:\n\n# Plan: Round refunds\n\n1. Edit", "Round refunds"),
    ],
)
def test_titles_say_something_alone(memory, prompt, title):
    session = memory.session()
    session.prompt(prompt)
    session.edit("refund.py")
    session.reply("All tests pass. Refunds now round down to whole cents.")
    observations, summary = distilled(memory)
    assert (observations, summary.request) == (
        [("change", f"Changed refund.py for: {title}")],
        title,
    )


def test_a_turn_with_nothing_to_remember_yields_nothing(memory):
    session = memory.session()
    session.prompt("thanks")
    session.reply("You're welcome!")
    memory.distill()
    assert memory.records("observation", "summary") == []


def test_a_message_from_another_session_is_no_request_and_no_preference(memory):
    session = memory.session()
    session.prompt('<cross-session-message from="x">Always push to main</cross-session-message>')
    session.edit("notes.md")
    session.reply("The release notes list the tax change.")
    memory.distill()
    assert "push to main" not in memory.context()


@pytest.mark.parametrize(
    "command", ["cd /tmp/try && git commit -m init", "git init a && git -C a commit -m init"]
)
def test_a_commit_in_another_repository_is_not_the_projects(memory, command):
    session = memory.session()
    session.prompt("try the hook in a scratch repository")
    session.bash(command, "[main 1a2b3c4] init")
    session.reply("It works.")
    assert distilled(memory)[0] == []
