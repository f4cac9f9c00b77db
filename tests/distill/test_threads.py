import pytest

from backtrail.model import Progress
from backtrail.search.requests import TimelineRequest
from tests.support.payloads import git
from tests.support.sessions import edited, said, switch, threads

NEXT = "Next: handle partial refunds."


@pytest.fixture
def refunds(memory):
    switch(memory, "refunds")
    edited(memory, "Add refunds through the gateway", "refund.py", f"Refunds work. {NEXT}")
    return threads(memory)[0]


def test_a_branch_is_greeted_with_its_own_next_steps(memory, refunds):
    switch(memory, "main")
    switch(memory, "hotfix")
    assert "partial refunds" not in memory.context().partition("Other open threads")[0]
    edited(memory, "Mend the login crash", "refund.py", "Next: release the patch.")
    switch(memory, "refunds")
    here, _, others = memory.context().partition("Other open threads")
    assert "This branch" in here and "partial refunds" in here
    assert "release the patch" not in here and "release the patch" in others


@pytest.mark.parametrize("branch", ["main", "refunds"])
def test_a_trivial_session_does_not_wipe_the_handover(memory, branch):
    switch(memory, branch)
    edited(memory, "Add refunds through the gateway", "refund.py", NEXT)
    said(memory, "what time zone is the server in?", "thanks")
    edited(memory, "Mend a typo in the readme", "README.md", CLAUDE_CODE_ENTRYPOINT="sdk-cli")
    context = memory.context()
    assert "- Open: handle partial refunds." in context and "thanks" not in context


def test_an_open_item_outlasts_other_work_and_closes_with_its_own(memory, refunds):
    edited(memory, "Mend a typo in the readme", "README.md")
    assert "partial refunds" in Progress.from_text(threads(memory)[0].text).open
    edited(memory, "Now handle partial refunds", "partial.py")
    (thread,) = threads(memory)
    assert (thread.id, thread.sessions, Progress.from_text(thread.text).open) == (refunds.id, 3, "")


def test_tasks_that_were_never_ticked_off_are_not_open_after_later_edits(memory):
    session = memory.session()
    session.prompt("Document the refund rules")
    session.tool("TaskCreate", {"subject": "Describe partial amounts"}, {"task": {"id": "1"}})
    session.reply("Stopped.")
    memory.distill()
    assert "partial amounts" in threads(memory)[0].text
    session.prompt("carry on, in the guide")
    session.edit("guide.md")
    session.reply("Written.")
    memory.distill()
    assert "Open" not in threads(memory)[0].text


def test_a_failing_check_is_open_until_a_later_turn_passes_it(memory):
    session = memory.session()
    session.prompt("Run the whole suite")
    session.bash("pytest", "E  AssertionError: 3 != 6\n1 failed", fails=True)
    session.reply("One fails.")
    memory.distill()
    assert "still fails" in threads(memory)[0].text
    session.prompt("I mended that by hand, try again")
    session.bash("pytest", "3 passed")
    session.reply("Green.")
    memory.distill()
    assert "still fails" not in threads(memory)[0].text


@pytest.mark.parametrize("ending", ["merge", "squash", "close"])
def test_it_closes_with_its_branch_or_on_the_users_word(memory, refunds, ending):
    switch(memory, "main")
    assert threads(memory)[0].standing == "open" and "partial refunds" in memory.context()
    if ending == "close":
        memory.facade.knowledge.close(memory.caller, [refunds.id])
    else:
        git(memory.repo, *(["merge", "-q"] if ending == "merge" else ["branch", "-D"]), "refunds")
    assert threads(memory)[0].standing == "closed" and "partial refunds" not in memory.context()


def test_on_a_trunk_the_files_decide_and_a_new_branch_takes_the_work_along(memory):
    edited(memory, "Add refunds through the gateway", "refund.py")
    edited(memory, "Mend a typo in the readme", "README.md")
    edited(memory, "Round the refund down", "refund.py")
    switch(memory, "refunds")
    edited(memory, "Address the review", "refund.py")
    assert [(one.branch, one.sessions) for one in threads(memory)] == [("refunds", 3), ("main", 1)]


def test_it_names_its_commits(memory, refunds):
    session = memory.session()
    session.prompt("commit it")
    session.bash("git commit -am x", "[refunds 1a2b3c4] Add refunds\n 1 file changed")
    session.end()
    memory.distill()
    progress = Progress.from_text(threads(memory)[0].text)
    assert progress.commits == "Add refunds" and "Refunds work" in progress.state


def test_digests_are_told_by_their_threads(memory, refunds):
    edited(memory, "Round the refund down", "refund.py")
    switch(memory, "main")
    edited(memory, "Speed up the search page", "search.py")
    memory.clock.ahead += 40 * 86_400
    memory.distill()
    titles = [digest.title.partition(": ")[2] for digest in memory.records("digest")]
    assert titles == ["refunds; Speed up the search page"] * 3
    assert "refunds; Speed up" in memory.facade.timeline(memory.caller, TimelineRequest()).to_text()


def test_a_model_says_where_it_stands_once_the_session_is_over(memory, model):
    told = {"goal": "Refunds", "state": "refund() calls the gateway.", "dropped": "Polling: slow."}
    memory.configure(**model.settings())
    usual = model.answers[0]
    model.answers = [lambda asked: told if "Branch: " in asked.text else usual]
    session = memory.session()
    for _ in range(3):
        session.turn()
        memory.distill()
    assert threads(memory)[0].made_by == "rules"
    session.end()
    memory.distill()
    assert "- Dropped: Polling: slow." in memory.context() and len(model.requests) == 4
