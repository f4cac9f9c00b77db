"""What rules learn with no model."""

import pytest

from tests.support.payloads import repository
from tests.support.released import open_full_store
from tests.support.sessions import claims, lessons, ran, said
from tests.support.transcribing import Client

ADD_TESTS = "Add tests with each fix or new behaviour, without being asked."
WRONG_WAY = ("pytest tests/", "E   ModuleNotFoundError: No module named 'shop'")
RIGHT_WAY = "PYTHONPATH=src pytest tests/"


def test_a_request_of_two_sessions_is_a_preference_with_its_evidence(memory):
    said(memory, "could you write a test for the rounding?", "and add a test for refunds")
    assert claims(memory) == []
    said(memory, "are there tests for the coupon code?")
    (lesson,) = lessons(memory)
    assert (lesson.text, lesson.standing, lesson.sessions) == (ADD_TESTS, "inferred", 2)
    assert [one.typed for one in memory.facade.knowledge.evidence(lesson, 5)] == [
        "are there tests for the coupon code?",
        "and add a test for refunds",
    ]
    said(memory, "add a regression test please")
    assert [(one.id, one.sessions) for one in lessons(memory)] == [(lesson.id, 3)]
    assert f"{ADD_TESTS} (3 sessions)" in memory.context()


def test_a_request_that_no_habit_names_is_counted_in_the_users_words(memory):
    said(memory, "Nice. Can you bump the version too?")
    said(memory, "looks good, please bump the version")
    assert claims(memory) == []
    said(memory, "bump the version and then commit")
    assert claims(memory) == ['The user keeps having to say: "bump the version".']


@pytest.mark.parametrize(
    "order",
    [
        "Always use tabs in this project.",
        "Never edit the generated client.",
        "From now on, run the migrations before the tests.",
        "I prefer small pull requests.",
    ],
)
def test_an_outright_order_is_verified_at_once(memory, order):
    said(memory, f"Thanks. {order}")
    assert [(one.text, one.standing) for one in lessons(memory)] == [(order, "verified")]


@pytest.mark.parametrize(
    "one_off",
    [
        "The badge should always show the count.",
        "Do we always round up?",
        "Never mind, go on.",
        "Don't change anything, just tell me why it is slow.",
        "I prefer option 2.",
        "No need to add a test for that.",
        "commit and push",
        "fix the tests",
        "Build the export page. " * 20 + "Always show the header row.",
    ],
)
def test_a_one_off_is_no_preference_however_often_it_is_said(memory, one_off):
    for _ in range(3):
        said(memory, one_off)
    assert claims(memory) == []


def test_a_newer_order_replaces_its_opposite_and_keeps_the_history(memory):
    said(memory, "Always squash merge commits.", "Always use npm.")
    old = {lesson.id for lesson in lessons(memory)}
    said(memory, "Never squash merge commits.", "Always use pnpm, not npm.")
    assert sorted(claims(memory)) == ["Always use pnpm, not npm.", "Never squash merge commits."]
    assert all(memory.facade.record(one).superseded_by for one in old)


@pytest.mark.parametrize(
    ("reason", "is_kept"),
    [("not into this interpreter, other tools share it", True), ("wait, not yet please", False)],
)
def test_a_reason_for_declining_a_command(memory, reason, is_kept):
    client = Client(memory)
    client.prompt("Get the parser running")
    client.decline("Bash", {"command": "pip install lark"}, reason)
    client.reply("Understood.")
    memory.distill()
    assert claims(memory) == (
        [f'The user declined `pip install lark`: "{reason}"'] if is_kept else []
    )


def test_an_answer_that_is_always_the_same(memory):
    for choice in ("Yes, go ahead with the draft", "In a new worktree") * 3:
        session, asked = memory.session(), [{"question": "Where shall I work?"}]
        session.prompt("Start on the refunds")
        answers = {"questions": asked, "answers": {"Where shall I work?": choice}}
        session.tool("AskUserQuestion", {"questions": asked}, answers)
        session.end()
        memory.distill()
    assert claims(memory) == [
        'Asked "Where shall I work?", the user keeps choosing "In a new worktree".'
    ]


def test_a_check_that_the_user_keeps_finding_red(memory):
    for report in ("make check fails on my side", "I get errors from `make check`"):
        session = memory.session()
        session.prompt(report)
        session.bash("make check", "1 failed", fails=True)
        session.end()
        memory.distill()
    assert claims(memory)[0].startswith("Run `make check` before calling work done")


def test_a_command_of_three_sessions_is_a_procedure_until_it_is_gone(memory):
    (memory.repo / "Makefile").write_text("test:\n\tpytest\n")
    for _ in range(3):
        assert memory.records("lesson") == []
        ran(memory, "git status", "make test | tail", "ls")
    assert claims(memory) == ["Run the tests with `make test`."]
    (memory.repo / "Makefile").write_text("check:\n\tpytest\n")
    assert claims(memory) == []


def test_a_command_that_no_longer_exists_is_retired(memory):
    for _ in range(3):
        ran(memory, "pnpm lint")
    (lesson,) = lessons(memory)
    ran(memory, ("pnpm lint", "ERR_PNPM_NO_SCRIPT Missing script: lint"))
    assert claims(memory) == [] and memory.facade.record(lesson.id).standing == "retired"
    assert memory.found(type="lesson") == []


def test_a_command_that_thirty_sessions_did_without_is_not_told(memory):
    for _ in range(3):
        ran(memory, "tox")
    assert claims(memory) == ["Run the tests with `tox`."]
    for _ in range(30):
        said(memory, "hello")
    assert claims(memory) == []


def test_a_wrong_invocation_of_two_sessions_is_a_pitfall_with_its_cure(memory):
    ran(memory, WRONG_WAY, RIGHT_WAY)
    assert claims(memory) == []
    ran(memory, WRONG_WAY, RIGHT_WAY)
    (pitfall,) = lessons(memory)
    assert (pitfall.type, pitfall.standing) == ("pitfall", "inferred")
    assert f"`{RIGHT_WAY}`" in memory.context()
    ran(memory, WRONG_WAY, RIGHT_WAY)
    assert memory.facade.record(pitfall.id).standing == "verified"


def test_a_cure_that_skips_a_check_is_never_a_lesson(memory):
    for _ in range(3):
        ran(memory, ("npm test", "usage: test [files]"), "npm test -- --passWithNoTests")
    assert claims(memory) == []


def test_a_fault_in_one_turn_is_reported_and_holds_up_no_other(memory, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("backtrail.distill.lessons.building.wishes_in", lambda turn: 1 / 0)
        said(memory, "Always indent with spaces.")
    said(memory, "Always indent with tabs.")
    assert claims(memory) == ["Always indent with tabs."]
    assert "Learning from some work failed with ZeroDivisionError" in str(memory.facade.problems())


def test_a_store_of_the_first_release_gets_its_lessons_and_threads(memory):
    open_full_store(memory)
    assert memory.records("thread") == []
    memory.distill()
    assert memory.records("thread")


class TestTheProfile:
    @pytest.fixture
    def maps(self, tmp_path):
        return repository(tmp_path / "maps")

    @pytest.fixture
    def blog(self, memory, tmp_path):
        return lambda: memory.context(memory.session(repository(tmp_path / "blog")))

    def test_what_two_projects_have_seen_opens_a_third(self, memory, maps, blog):
        said(memory, "add a test for the cart")
        said(memory, "add a test for the tiles", folder=maps)
        assert ADD_TESTS in blog() and "tiles" not in blog()

    def test_what_one_project_has_seen_stays_there(self, memory, blog):
        said(memory, "add a test for the cart", "Always answer in French.")
        said(memory, "add a test for refunds")
        assert len(claims(memory)) == 2 and blog() == ""

    def test_what_is_said_to_hold_everywhere(self, memory, blog):
        said(memory, "In all my projects, always answer in French.")
        assert "answer in French" in blog() and len(claims(memory)) == 1

    def test_what_names_a_file_or_a_command_does_not_cross(self, memory, maps, blog):
        for folder in (None, maps):
            said(memory, "Never edit src/schema.py by hand.", folder=folder)
        assert blog() == ""

    @pytest.mark.parametrize("switch", ["pause", "exclude"])
    def test_nothing_comes_from_a_project_that_is_switched_off(self, memory, maps, blog, switch):
        said(memory, "add a test for the cart")
        said(memory, "add a test for tiles", "In every project, always sign as Kit.", folder=maps)
        assert len(claims(memory, None)) == 2
        if switch == "pause":
            memory.facade.pause("maps")
        else:
            memory.configure(excluded_projects=[str(maps)])
        assert blog() == "" and memory.found("sign as Kit") == []

    def test_what_was_rejected_in_a_project_does_not_come_back_by_the_profile(self, memory, maps):
        for folder in (None, None, maps):
            said(memory, "add a test please", folder=folder)
        memory.facade.knowledge.reject(memory.caller, [lessons(memory)[0].id])
        assert claims(memory) == [] and claims(memory, "maps") == [ADD_TESTS]
