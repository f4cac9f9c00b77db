"""What a person asks about the work as a whole is answered in one call."""

import pytest

from tests.support.sessions import leave, ran, said, switch


@pytest.fixture
def history(memory):
    memory.seconds_ago = 7 * 86_400
    switch(memory, "refunds")
    leave(memory, "Add refunds, and add a test", "refund.py", "handle partial refunds")
    memory.seconds_ago = 0
    switch(memory, "main")
    said(memory, "Always test the coupons.")
    for _ in range(3):
        ran(memory, "make test", "make lint")
    return memory


@pytest.mark.parametrize(
    ("questions", "answer"),
    [
        (["what did I do last week?", "what did we work on last week"], "refunds: Add refunds"),
        (
            ["what is unfinished?", "what's left to do?", "open threads"],
            "Open: handle partial refunds",
        ),
        (
            ["how do I run the tests?", "test command"],
            "Run the tests with `make test`. (3 sessions)",
        ),
        (["what do I keep telling the agent?", "my preferences"], "Always test the coupons."),
    ],
)
def test_in_one_line(history, questions, answer):
    for question in questions:
        verdict, line = history.search(question).to_text().split("\n")
        assert verdict.startswith("Evidence: found") and answer in line


def test_a_question_with_a_subject_is_an_ordinary_search(history):
    assert "Always test the coupons." in history.found("how do I run the tests for coupons?")


def test_a_week_with_no_work_says_so(history):
    history.clock.ahead += 60 * 86_400
    assert history.search("what did I do last week?").to_text().startswith("Evidence: none")
