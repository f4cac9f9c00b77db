import shutil

import pytest

from backtrail.search.requests import TimelineRequest
from tests.support.payloads import git
from tests.support.sessions import edited, leave, said, switch, threads


@pytest.fixture
def refunds(memory):
    switch(memory, "refunds")
    leave(memory, "Add refunds through the gateway", "refund.py", "Handle partial refunds")
    return threads(memory)[0]


def test_a_branch_is_greeted_with_its_own_next_steps(memory, refunds):
    switch(memory, "main")
    switch(memory, "hotfix")
    assert "partial refunds" not in memory.context().partition("Other open threads")[0]
    leave(memory, "Mend the login crash", "refund.py", "Now release the patch")
    switch(memory, "refunds")
    here, _, others = memory.context().partition("Other open threads")
    assert "This branch" in here and "partial refunds" in here
    assert "release the patch" not in here and "release the patch" in others


@pytest.mark.parametrize("branch", ["main", "refunds"])
def test_a_trivial_session_does_not_wipe_the_handover(memory, branch):
    switch(memory, branch)
    leave(memory, "Add refunds through the gateway", "refund.py", "Handle partial refunds")
    said(memory, "what time zone is the server in?", "thanks")
    edited(memory, "Mend a typo in the readme", "README.md", CLAUDE_CODE_ENTRYPOINT="sdk-cli")
    context = memory.context()
    assert "- Left earlier: Handle partial refunds" in context


@pytest.mark.parametrize("branch", ["main", "orders"])
@pytest.mark.parametrize("in_a_new_session", [False, True])
@pytest.mark.parametrize("is_on_the_list", [False, True])
def test_a_step_is_told_with_whatever_the_user_said_after_it(
    memory, branch, in_a_new_session, is_on_the_list
):
    switch(memory, branch)
    session = memory.session()
    session.prompt("Move the orders to the document store")
    session.edit("orders.py")
    if is_on_the_list:
        session.tool("TaskCreate", {"subject": "Drop the orders table"}, {"task": {"id": "1"}})
    session.reply("Moved. Next: Drop the orders table.")
    memory.distill()
    assert ("- Open: Drop the orders" in memory.context()) == is_on_the_list
    session = memory.session() if in_a_new_session else session
    session.prompt("Cancel that plan. Do not drop anything.")
    session.reply("Very well.")
    session.end()
    memory.distill()
    context = memory.context()
    assert "Open:" not in context and 'said: "Cancel that plan. Do not drop anything."' in context


def test_the_agents_words_are_never_shown_as_the_users(memory):
    session = memory.session()
    session.prompt("is the legacy table still needed?")
    session.reply("No. Shall I drop it?")
    session.prompt("yes")
    session.edit("schema.sql")
    session.reply("Dropped the legacy table.")
    session.end()
    memory.distill()
    lines = [line for line in memory.context().split("\n") if "Dropped the legacy" in line]
    assert lines == ["- State: The agent said: Dropped the legacy table."]
    assert [one.summary.request for one in memory.records("summary")][1] == "yes"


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
    fields = threads(memory)[0].thread
    assert fields.goal == fields.commits == "Add refunds" and "Refunds work" in fields.state


def test_it_is_named_by_its_pull_request_and_lists_its_largest_commits(memory, refunds):
    session = memory.session()
    session.prompt("ok back to it we go")
    for number, lines in enumerate([900, 2, 400, 1, 3, 4, 5]):
        said = f"[refunds 1a2b3c{number}] Step {number}\n 1 file changed, {lines} insertions(+)"
        session.bash("git commit -am x", said)
    session.bash("gh pr create --title 'Refund through the gateway' --body x", "done")
    session.end()
    memory.distill()
    (thread,) = threads(memory)
    assert thread.title == "refunds: Refund through the gateway"
    assert thread.thread.commits == "Step 0; Step 2; Step 4; Step 5; Step 6"


def test_without_its_checkout_it_closes_after_two_weeks(memory, refunds):
    shutil.rmtree(memory.repo)
    assert threads(memory)[0].standing == "open"
    memory.clock.ahead += 15 * 86_400
    assert threads(memory)[0].standing == "closed"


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
    assert "- Dropped: Polling: slow." in memory.context()
