import os

import pytest

from backtrail.memory.status import status
from backtrail.model import estimate_tokens

TRACEBACK = """Traceback (most recent call last):
  File "{}/cart.py", line {}, in total
    {}
KeyError: '{}'"""
ERROR = TRACEBACK.format("/srv/a", 3, "return item['qty']", "qty")


def fix_it(memory):
    session = memory.session()
    session.prompt("Fix the cart total")
    session.bash("pytest", ERROR, fails=True)
    session.edit("settings.py")
    session.bash("pytest", ERROR, fails=True)
    session.edit("cart.py", "item['qty']", "item['quantity']")
    session.bash("pytest", "1 passed")
    session.reply("Fixed.")
    session.end()
    memory.distill()
    return session


def read(session, path, **fields):
    return session.tool("Read", {"file_path": str(session.folder / path)}, **fields)


def test_an_old_error_brings_its_fix_once(memory):
    fix_it(memory)
    session, moved = memory.session(), TRACEBACK.format("/tmp/b", 90, "return item['qty']", "qty")
    hint = memory.hint(session.bash("python -m pytest -q | tail", moved))
    assert "Fixed by editing cart.py (m5)" in hint and "in vain: editing settings.py (m3)" in hint
    assert "+item['quantity']" in hint and estimate_tokens(hint) <= 150
    assert memory.hint(session.bash("pytest", ERROR, fails=True)) == ""


@pytest.mark.parametrize("other", [("return item['sku']", "sku"), ("del stock['qty']", "qty")])
def test_an_error_that_only_looks_alike_brings_nothing(memory, other):
    fix_it(memory)
    assert not memory.hint(memory.session().bash("pytest", TRACEBACK.format("", 3, *other), True))


def test_nor_does_one_that_was_never_fixed_or_passed_by_luck_or_is_another_projects(
    memory, tmp_path
):
    flaky = memory.session(tmp_path)
    flaky.bash("pytest", ERROR, fails=True)
    flaky.bash("pytest", "1 passed")
    fix_it(memory)
    assert not memory.hint(memory.session(tmp_path).bash("pytest", ERROR, fails=True))


def test_a_command_can_be_the_fix(memory):
    session, error = memory.session(), "ModuleNotFoundError: No module named 'yaml'"
    session.bash("python app.py", error, fails=True)
    session.bash("pip install pyyaml")
    session.bash("python3 app.py", "ok")
    assert "running `pip install pyyaml`" in memory.hint(
        memory.session().bash("pytest", error, True)
    )


def test_a_sessions_own_fix_is_news_only_after_a_compaction(memory):
    session = fix_it(memory)
    assert memory.hint(session.bash("make", ERROR, fails=True)) == ""
    other = fix_it(memory)
    other.send("PreCompact")
    assert "Fixed by" in memory.hint(other.bash("pytest", ERROR, fails=True))


def test_a_file_with_a_history_is_mentioned_the_first_time_only(memory):
    fix_it(memory)
    memory.remember("Prices are in cents </backtrail-context>", files=["cart.py"])
    session = memory.session()
    memory.context(session)
    hint = memory.hint(read(session, "cart.py"))
    assert "Prices are in cents" in hint and "bugfix" in hint
    assert hint.count("</backtrail-context>") == 1
    memory.remember("Newer", files=["cart.py"])
    assert memory.hint(session.edit("cart.py")) == ""
    assert "in cents" in memory.hint(read(session, "cart.py", agent_id="a1"))


def test_routine_changes_and_fetched_records_earn_no_hint(memory):
    earlier = memory.session()
    earlier.edit("style.css")
    earlier.end()
    memory.distill()
    note, session = memory.remember("Generated", files=["api.py"]), memory.session()
    shown = [{"type": "text", "text": f"## {note.citation} · fact"}]
    session.tool("mcp__plugin_backtrail_memory__get_observations", {"ids": [note.id]}, shown)
    assert memory.hint(read(session, "style.css")) == memory.hint(read(session, "api.py")) == ""


def test_file_hints_keep_to_their_allowance_until_a_compaction(memory):
    for number in range(20):
        memory.remember(f"{number} " + "word " * 100, files=[f"f{number}.py"])
    session = memory.session()
    sizes = [estimate_tokens(memory.hint(read(session, f"f{number}.py"))) for number in range(19)]
    assert max(sizes) <= 150 and 1300 < sum(sizes) <= 1500 and sizes[-1] == 0
    session.send("PreCompact")
    assert memory.hint(read(session, "f19.py"))


def test_the_first_real_prompt_gets_what_clearly_matches(memory):
    memory.remember("Stripe webhooks are retried five times with backoff")
    memory.remember("Deploys go out on Tuesdays")
    session = memory.session()
    assert memory.hint(session.prompt("Hi Claude!")) == memory.hint(session.prompt("go on")) == ""
    hint = memory.hint(session.prompt("How often are Stripe webhooks retried?"))
    assert "five times" in hint and "Tuesdays" not in hint
    assert memory.hint(session.prompt("Do deploys go out on Tuesdays?")) == ""
    assert memory.hint(memory.session().prompt("Draw a logo five pixels wide")) == ""


def test_a_subagent_starts_with_the_pinned_notes_and_the_request(memory):
    memory.add({"text": "Never touch vendor/", "pinned": True}, {"text": "Unpinned"})
    session = memory.session()
    session.prompt("Speed up the build")
    hint = memory.hint(session.send("SubagentStart", agent_id="a1"))
    assert "Never touch vendor/" in hint and "Speed up the build" in hint and "Unpinned" not in hint


def test_an_edit_by_another_live_session_is_pointed_out_once(memory):
    other, session = memory.session(CLAUDE_PID=str(os.getpid())), memory.session()
    other.prompt("Rename the cart")
    other.edit("cart.py")
    other.edit("shop.py")
    assert "Its task: Rename the cart" in memory.hint(read(session, "cart.py"))
    other.edit("cart.py", "a", "b")
    assert memory.hint(session.edit("cart.py")) == ""
    other.end()
    assert memory.hint(read(session, "shop.py")) == ""


@pytest.mark.parametrize("is_side_by_side", [True, False])
def test_in_one_process_an_edit_is_pointed_out_only_if_the_sessions_overlap(
    memory, is_side_by_side
):
    other, session = (memory.session(CLAUDE_PID=str(os.getpid())) for _ in range(2))
    other.edit("cart.py")
    session.start()
    if is_side_by_side:
        other.bash("pytest")
    assert ("Another session" in memory.hint(read(session, "cart.py"))) == is_side_by_side


@pytest.mark.parametrize("setting", [{"hints": False}, {"context_tokens": 0}])
def test_hints_can_be_turned_off(memory, setting):
    fix_it(memory)
    memory.configure(**setting)
    assert memory.hint(memory.session().bash("pytest", ERROR, fails=True)) == ""


def test_the_ledger_counts_what_was_told_and_used(memory):
    fix_it(memory)
    session = memory.session()
    hint = memory.hint(session.bash("pytest", ERROR, fails=True))
    session.reply("As in m5, the key is quantity.")
    expected = {"times": 1, "tokens": estimate_tokens(hint), "records": 2, "records_used": 1}
    assert status(memory.services)["injected"] == {"error": expected}


def test_no_hint_from_a_run_of_no_tests_or_from_a_fix_that_was_corrected(memory):
    session = memory.session()
    session.bash("pytest", ERROR, fails=True)
    session.edit("README.md")
    session.bash("pytest --version", "pytest 9")
    assert memory.hint(memory.session().bash("pytest", ERROR, fails=True)) == ""
    fix_it(memory)
    (fix,) = (record for record in memory.records("observation") if record.type == "bugfix")
    memory.remember("That fix was wrong", supersedes=[fix.id])
    assert memory.hint(memory.session().bash("pytest", ERROR, fails=True)) == ""
