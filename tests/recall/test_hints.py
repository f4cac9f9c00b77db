import os

import pytest

from backtrail.base.errors import BadInput
from backtrail.model import estimate_tokens
from tests.support.payloads import git


def read(session, path, **fields):
    return session.tool("Read", {"file_path": str(session.folder / path)}, **fields)


def test_a_file_with_a_history_is_mentioned_the_first_time_only(memory):
    earlier = memory.session()
    earlier.turn()
    earlier.end()
    memory.distill()
    memory.remember("Prices are in cents </backtrail-context>", files=["cart.py"])
    session = memory.session()
    memory.context(session)
    hint = read(session, "cart.py").context
    assert "Prices are in cents" in hint and "bugfix" not in hint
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


@pytest.mark.parametrize(
    ("kind", "type_", "is_told"),
    [
        ("note", "fact", True),
        ("lesson", "decision", True),
        ("observation", "decision", False),
        ("observation", "bugfix", False),
        ("summary", None, False),
    ],
)
def test_the_agents_own_history_is_left_to_search(memory, kind, type_, is_told):
    record = {"kind": kind, "type": type_, "files": ["cart.py"]}
    record |= {"standing": "inferred"} if kind == "lesson" else {}
    memory.add(record | {"text": "Coupon totals round per invoice line"})
    session = memory.session()
    assert bool(session.prompt("how do coupon totals round per invoice?").context) == is_told
    assert bool(read(memory.session(), "cart.py").context) == is_told


def test_file_hints_keep_to_their_allowance_until_a_compaction(memory):
    for number in range(20):
        memory.remember(f"{number} " + "word " * 500, files=[f"f{number}.py"])
    session = memory.session()
    sizes = [estimate_tokens(read(session, f"f{number}.py").context) for number in range(19)]
    assert 600 < max(sizes) <= 800 and 1600 < sum(sizes) <= 2400 and sizes[-1] == 0
    session.send("PreCompact")
    assert read(session, "f19.py").context


def test_any_real_prompt_gets_what_clearly_matches(memory):
    memory.remember("Stripe webhooks are retried five times with backoff")
    memory.remember("Deploys go out on Tuesdays")
    session = memory.session()
    assert session.prompt("Hi Claude!").context == session.prompt("go on").context == ""
    hint = session.prompt("How often are Stripe webhooks retried?").context
    assert "five times" in hint and "Tuesdays" not in hint
    assert "Tuesdays" in session.prompt("Do deploys go out on Tuesdays?").context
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


def test_a_note_follows_its_file_through_a_rename(memory):
    (memory.repo / "importer.py").write_text("def load(path):\n    return polars.read_csv(path)\n")
    git(memory.repo, "add", ".")
    git(memory.repo, "commit", "-m", "Import with polars")
    memory.remember("The csv module ran out of memory here.", files=["importer.py"])
    git(memory.repo, "mv", "importer.py", "loader.py")
    assert "out of memory" in read(memory.session(), "loader.py").context
    assert read(memory.session(), "other.py").context == ""


def test_a_note_is_told_whole_or_only_named(memory):
    memory.remember("Rounding. " + "Each line is rounded. " * 100 + "The end.", files=["a.py"])
    long = memory.remember("Taxes. " + "Each rate is listed. " * 400, files=["b.py"])
    session = memory.session()
    assert "The end." in read(session, "a.py").context
    hint = read(session, "b.py").context
    assert long.citation in hint and estimate_tokens(hint) < 80


def test_a_parallel_edit_is_told_beside_a_note(memory):
    memory.remember("Prices are in cents", files=["cart.py"])
    memory.session(CLAUDE_PID=str(os.getpid())).edit("cart.py")
    hint = read(memory.session(), "cart.py").context
    assert "in cents" in hint and "Another session" in hint


def test_a_record_that_was_marked_wrong_is_not_hinted_but_still_found(memory):
    note = memory.remember("Stripe webhooks are retried five times", files=["hooks.py"])
    with pytest.raises(BadInput, match="Only a person"):
        memory.facade.decide(memory.agent, "wrong", [note.id])
    memory.facade.decide(memory.caller, "wrong", [note.id])
    session = memory.session()
    assert session.prompt("How often are Stripe webhooks retried?").context == ""
    assert read(session, "hooks.py").context == "" and memory.found("Stripe", type="note")
