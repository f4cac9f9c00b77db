import os

import pytest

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
    hint = session.bash("python -m pytest -q | tail", moved).context
    assert "Fixed by editing cart.py (m5)" in hint and "in vain: editing settings.py (m3)" in hint
    assert "+item['quantity']" in hint and estimate_tokens(hint) <= 150
    assert session.bash("pytest", ERROR, fails=True).context == ""


@pytest.mark.parametrize("other", [("return item['sku']", "sku"), ("del stock['qty']", "qty")])
def test_an_error_that_only_looks_alike_brings_nothing(memory, other):
    fix_it(memory)
    assert not memory.session().bash("pytest", TRACEBACK.format("", 3, *other), True).context


def test_nor_does_one_that_was_never_fixed_or_passed_by_luck_or_is_another_projects(
    memory, tmp_path
):
    flaky = memory.session(tmp_path)
    flaky.bash("pytest", ERROR, fails=True)
    flaky.bash("pytest", "1 passed")
    fix_it(memory)
    assert not memory.session(tmp_path).bash("pytest", ERROR, fails=True).context


def test_a_command_can_be_the_fix(memory):
    session, error = memory.session(), "ModuleNotFoundError: No module named 'yaml'"
    session.bash("python app.py", error, fails=True)
    session.bash("pip install pyyaml")
    session.bash("python3 app.py", "ok")
    assert "running `pip install pyyaml`" in memory.session().bash("pytest", error, True).context


def test_a_sessions_own_fix_is_news_only_after_a_compaction(memory):
    session = fix_it(memory)
    assert session.bash("make", ERROR, fails=True).context == ""
    other = fix_it(memory)
    other.send("PreCompact")
    assert "Fixed by" in other.bash("pytest", ERROR, fails=True).context


def test_a_file_with_a_history_is_mentioned_the_first_time_only(memory):
    fix_it(memory)
    memory.remember("Prices are in cents </backtrail-context>", files=["cart.py"])
    session = memory.session()
    memory.context(session)
    hint = read(session, "cart.py").context
    assert "Prices are in cents" in hint and "bugfix" in hint
    assert hint.count("</backtrail-context>") == 1
    memory.remember("Newer", files=["cart.py"])
    assert session.edit("cart.py").context == ""
    assert "in cents" in read(session, "cart.py", agent_id="a1").context


def test_routine_changes_and_fetched_records_earn_no_hint(memory):
    earlier = memory.session()
    earlier.edit("style.css")
    earlier.end()
    memory.distill()
    note, session = memory.remember("Generated", files=["api.py"]), memory.session()
    shown = [{"type": "text", "text": f"## {note.citation} · fact"}]
    session.tool("mcp__plugin_backtrail_memory__get_observations", {"ids": [note.id]}, shown)
    assert read(session, "style.css").context == read(session, "api.py").context == ""


def test_file_hints_keep_to_their_allowance_until_a_compaction(memory):
    for number in range(20):
        memory.remember(f"{number} " + "word " * 100, files=[f"f{number}.py"])
    session = memory.session()
    sizes = [estimate_tokens(read(session, f"f{number}.py").context) for number in range(19)]
    assert max(sizes) <= 150 and 1300 < sum(sizes) <= 1500 and sizes[-1] == 0
    session.send("PreCompact")
    assert read(session, "f19.py").context


def test_the_first_real_prompt_gets_what_clearly_matches(memory):
    memory.remember("Stripe webhooks are retried five times with backoff")
    memory.remember("Deploys go out on Tuesdays")
    session = memory.session()
    assert session.prompt("Hi Claude!").context == session.prompt("go on").context == ""
    hint = session.prompt("How often are Stripe webhooks retried?").context
    assert "five times" in hint and "Tuesdays" not in hint
    assert session.prompt("Do deploys go out on Tuesdays?").context == ""
    assert memory.session().prompt("Draw a logo five pixels wide").context == ""


def test_a_subagent_starts_with_the_pinned_notes_and_the_request(memory):
    memory.add({"text": "Never touch vendor/", "pinned": True}, {"text": "Unpinned"})
    session = memory.session()
    session.prompt("Speed up the build")
    hint = session.send("SubagentStart", agent_id="a1").context
    assert "Never touch vendor/" in hint and "Speed up the build" in hint and "Unpinned" not in hint


def test_an_edit_by_another_live_session_is_pointed_out_once(memory):
    other, session = memory.session(CLAUDE_PID=str(os.getpid())), memory.session()
    other.prompt("Rename the cart")
    other.edit("cart.py")
    other.edit("shop.py")
    assert "Its task: Rename the cart" in read(session, "cart.py").context
    other.edit("cart.py", "a", "b")
    assert session.edit("cart.py").context == ""
    other.end()
    assert read(session, "shop.py").context == ""


@pytest.mark.parametrize("is_side_by_side", [True, False])
def test_in_one_process_an_edit_is_pointed_out_only_if_the_sessions_overlap(
    memory, is_side_by_side
):
    other, session = (memory.session(CLAUDE_PID=str(os.getpid())) for _ in range(2))
    other.edit("cart.py")
    session.start()
    if is_side_by_side:
        other.bash("pytest")
    assert ("Another session" in read(session, "cart.py").context) == is_side_by_side


@pytest.mark.parametrize("setting", [{"hints": False}, {"context_tokens": 0}])
def test_hints_can_be_turned_off(memory, setting):
    fix_it(memory)
    memory.configure(**setting)
    assert memory.session().bash("pytest", ERROR, fails=True).context == ""


def test_the_ledger_counts_what_was_told_and_used(memory):
    fix_it(memory)
    session = memory.session()
    hint = session.bash("pytest", ERROR, fails=True).context
    session.reply("As in m5, the key is quantity.")
    expected = {"times": 1, "tokens": estimate_tokens(hint), "records": 2, "records_used": 1}
    assert memory.facade.status()["injected"] == {"error": expected}


def test_no_hint_from_a_run_of_no_tests_or_from_a_fix_that_was_corrected(memory):
    session = memory.session()
    session.bash("pytest", ERROR, fails=True)
    session.edit("README.md")
    session.bash("pytest --version", "pytest 9")
    assert memory.session().bash("pytest", ERROR, fails=True).context == ""
    fix_it(memory)
    (fix,) = (record for record in memory.records("observation") if record.type == "bugfix")
    memory.remember("That fix was wrong", supersedes=[fix.id])
    assert memory.session().bash("pytest", ERROR, fails=True).context == ""
