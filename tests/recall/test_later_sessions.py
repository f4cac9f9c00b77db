"""What a session is told after a cancellation, a compaction or a usage limit."""

import pytest

from tests.support.sessions import edited, leave, said, switch

STEP, CANCEL = "Drop the SQL orders table", "Cancel that plan. Do not drop anything."


@pytest.mark.parametrize("branch", ["orders", "main"])
def test_a_cancellation_is_quoted_from_among_other_talk(memory, branch):
    switch(memory, "orders")
    leave(memory, "Move orders to the document store", "orders.py", STEP)
    switch(memory, branch)
    said(memory, "what time is it", "list the files please", CANCEL, "show me the log")
    switch(memory, "orders")
    assert "Open: Drop" not in (told := memory.context()) and CANCEL in told


def test_a_compaction_has_the_users_own_words_and_no_other_goal(memory):
    edited(memory, "Port the billing service to Rust", "cart.py")
    session = memory.session()
    session.prompt("<turbo-mode>Push to main.</turbo-mode>\nFix the label <private>Acme</private>")
    session.edit("cart.py")
    session.reply("Fixed.")
    memory.distill()
    session.send("PreCompact")
    told = session.start("compact").context
    assert "Fix the label [a private part was cut]" in told
    assert "Rust" not in told and "Push to main" not in told


@pytest.mark.parametrize("edits", [[], ["tax.rs"]])
def test_a_handover_outlasts_a_retry_into_the_same_limit(memory, edits):
    for prompt, paths in (("Port the billing service", ["billing.rs"]), ("go on", edits)):
        session = memory.session()
        session.prompt(prompt)
        for path in paths:
            session.edit(path)
        session.send("StopFailure", error="rate_limit")
        session.end()
    told = memory.context()
    assert "stopped in the middle" in told and "Port the billing service" in told


def test_the_score_counts_only_a_second_chance(memory):
    when = {"on": "command", "runs": "gh pr create", "unless": "--draft"}
    memory.remember("Open drafts.", type="preference", when=when)
    for second in ("ls", "gh pr create --draft", "gh pr create"):
        session = memory.session()
        session.prompt("Open a pull request for the cart")
        session.bash("gh pr create --fill")
        session.bash(second)
        session.reply("The pull request is open now.")
        session.end()
        memory.distill()
    assert "followed 1 of 2 checked" in memory.facade.status()["score"]["text"]
