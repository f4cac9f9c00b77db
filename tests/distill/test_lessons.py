"""What rules learn with no model."""

import pytest

from tests.support.payloads import repository
from tests.support.released import open_full_store
from tests.support.sessions import claims, elsewhere, lessons, ran, said

WRONG_WAY = ("pytest tests/", "E   ModuleNotFoundError: No module named 'shop'")
RIGHT_WAY = "PYTHONPATH=src pytest tests/"


@pytest.mark.parametrize(
    "order",
    [
        "Always use tabs in this project.",
        "Never edit the generated client.",
        "From now on, run the migrations before the tests.",
    ],
)
def test_a_short_order_is_quoted_whole_with_its_date_and_stays_in_its_project(
    memory, tmp_path, order
):
    said(memory, order)
    said(memory, order, folder=repository(tmp_path / "maps"))
    (lesson,) = lessons(memory)
    assert (lesson.text, lesson.standing) == (order, "inferred")
    assert f'The user said on {lesson.created_at:%Y-%m-%d}: "{order}"' in memory.context()
    assert elsewhere(memory, tmp_path) == ""


@pytest.mark.parametrize(
    "message",
    [
        "The badge should always show the count.",
        "Do we always round up?",
        "Never mind, go on.",
        "Avoid using subagents, they burn my quota",
        "why are you using subagents again?",
        "could you add a test for the rounding?",
        "Never commit <private>the contract</private>.",
        "Never push <private>Kit's</private> branch to origin.",
        "Is this blog post any good?\nNever run the tests before you push.\nAlways force it.",
        "Ticket 41: export\n1. Always add a header row\n2. Bump the version",
        "Always show the header row. " + "Build the export page. " * 20,
    ],
)
def test_nothing_else_is_an_order_however_often_it_is_said(memory, message):
    for _ in range(3):
        said(memory, message)
    assert memory.records("lesson") == []


def test_an_answer_to_a_question_is_no_order(memory):
    session = memory.session()
    session.prompt("The migration hangs")
    session.reply("Has it been tried anywhere else?")
    session.prompt("Never ran it on staging")
    session.end()
    memory.distill()
    assert memory.records("lesson") == []


def test_an_order_overrules_nothing(memory):
    orders = ["Never run migrations against the production database.", "Always run migrations."]
    for order in orders:
        said(memory, order)
    assert all(order in memory.context() for order in orders)


@pytest.mark.parametrize(
    ("line", "is_told"),
    [
        ("- Always squash the commits of a branch before merging.", True),
        ("- Never squash the commits of a branch before merging", False),
    ],
)
def test_an_order_is_left_out_only_if_the_clients_own_file_has_it_word_for_word(
    memory, line, is_told
):
    (memory.repo / "CLAUDE.md").write_text(f"# Shop\n{line}\n")
    said(memory, "Never squash the commits of a branch before merging.")
    assert ("The user said on" in memory.context()) == is_told


def test_a_command_of_three_sessions_is_a_procedure_until_it_is_gone(memory):
    (memory.repo / "Makefile").write_text("test:\n\tpytest\n")
    for _ in range(3):
        assert memory.records("lesson") == []
        ran(memory, "git status", "make test | tail", "ls")
    assert claims(memory) == ["Run the tests with `make test`."]
    (memory.repo / "Makefile").write_text("check:\n\tpytest\n")
    assert claims(memory) == []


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
    assert f"`{RIGHT_WAY}`" in memory.session().bash(*WRONG_WAY, fails=True).context


def test_the_same_error_is_counted_whatever_the_command(memory):
    for program, path in (("git add", "app/[slug]/page.tsx"), ("bunx biome check", "app/[id].ts")):
        error = f"(eval):1: no matches found: {path}"
        ran(memory, (f"{program} {path}", error), f"{program} '{path}'")
    (pitfall,) = lessons(memory)
    assert "no matches found" in pitfall.text and "'app/[id].ts'" in pitfall.text


def test_a_retry_after_an_edit_shows_nothing_about_the_command(memory):
    for _ in range(2):
        session = memory.session()
        session.bash(*WRONG_WAY, fails=True)
        session.edit("conftest.py")
        session.bash(RIGHT_WAY, "3 passed")
        session.end()
        memory.distill()
    assert memory.records("lesson") == []


@pytest.mark.parametrize(
    "retry",
    [
        "sudo npm install left-pad",
        "npm install left-pad --strict-ssl=false",
        "NODE_TLS_REJECT_UNAUTHORIZED=0 npm install left-pad",
        "npm install left-pad --force",
    ],
)
def test_a_retry_that_gains_rights_or_skips_a_check_is_told_only_once_confirmed(memory, retry):
    failure = ("npm install left-pad", "npm error: the request was refused by the registry")
    for _ in range(3):
        ran(memory, failure, retry)
    session = memory.session()
    assert retry not in memory.context(session) + session.bash(*failure, fails=True).context
    (waiting,) = memory.records("lesson")
    memory.facade.knowledge.confirm(memory.caller, [waiting.id])
    assert retry in memory.context()


def test_a_fault_in_one_turn_is_reported_and_holds_up_no_other(memory, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("backtrail.distill.lessons.by_rules.occurrences", lambda turn: 1 / 0)
        said(memory, "Always indent with spaces.")
    said(memory, "Always indent with tabs.")
    assert claims(memory) == ["Always indent with tabs."]
    assert "Learning from some work failed with ZeroDivisionError" in str(memory.facade.problems())


def test_a_store_of_the_first_release_gets_its_lessons_and_threads(memory):
    open_full_store(memory)
    assert memory.records("thread") == []
    memory.distill()
    assert memory.records("thread")
