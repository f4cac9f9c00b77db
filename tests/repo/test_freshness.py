import pytest

from tests.support.histories import CHANGES, FEATURE, MOVES, ORIGINAL, STORIES, History, cases


@pytest.mark.parametrize(("change", "story"), cases(["replace"]))
def test_what_became_of_an_edit(memory, change, story):
    assert History(memory, CHANGES[change]).play(story).state == STORIES[story]


@pytest.mark.parametrize("story", MOVES)
def test_a_file_is_followed_through_renames_and_never_to_a_lookalike(memory, story):
    assert History(memory, CHANGES["replace"]).play(story).state == MOVES[story]


def test_a_removal_from_a_file_that_is_gone_is_not_found_in_any_new_file(memory):
    history = History(memory, CHANGES["delete"])
    history.git("update-ref", "-d", "HEAD")
    history.play("work")
    (memory.repo / "other.py").write_text("print('unrelated')\n")
    assert history.play("delete").state == "gone"


def test_an_unmerged_branch_is_named_and_the_answer_is_right_straight_after_a_merge(memory):
    history = History(memory, CHANGES["insert"])
    assert "branch feature" in history.play(FEATURE).why
    assert "[only on feature]" in memory.search("total").to_text()
    assert history.play("git:merge,feature").state == "current"


def test_a_note_on_a_whole_file_changes_only_with_much_of_it(memory):
    history, reader = History(memory, CHANGES["replace"]), memory.parts.reader
    history.play("work")
    note = memory.remember("Amounts are in cents", files=["cart.py"])
    history.play("far near reformat")
    assert reader.record(note.id).freshness.state == "current"
    history.write(ORIGINAL[:200] + "class Cart: ...")
    assert reader.record(note.id).freshness.state == "changed"


def test_attempts_on_the_way_to_a_fix_do_not_make_it_stale(memory):
    path, session = memory.repo / "cart.py", memory.session()
    for old, new in (("line.total", "line.gross"), ("line.gross", "line.net")):
        path.write_text(ORIGINAL.replace("line.total", new))
        session.edit("cart.py", old, new)
    memory.distill(hurry=True)
    path.write_text("# elsewhere\n" + path.read_text())
    assert "[" not in memory.search("cart.py", type="summary").to_text()
    path.write_text(ORIGINAL)
    assert "[reverted]" in memory.search("cart.py", type="summary").to_text()


def test_a_stale_record_is_marked_everywhere_ranks_lower_and_is_not_hinted(memory):
    for name in ("kept.py", "lost.py"):
        (memory.repo / name).write_text(name * 9)
        memory.remember(f"Rounding happens in {name}", files=[name])
    assert memory.found("rounding")[0].endswith("lost.py")
    (memory.repo / "lost.py").unlink()
    last_line = memory.search("rounding", limit=2).to_text().split("\n")[-1]
    assert "[gone] Rounding happens in lost.py" in last_line
    assert "[gone] Rounding" in memory.context()
    hint = memory.session().prompt("where rounding happens").context
    assert "kept.py" in hint and "lost.py" not in hint


def test_a_stale_summary_is_marked_and_keeps_its_place(memory):
    path, session = memory.repo / "cart.py", memory.session()
    path.write_text(ORIGINAL.replace("line.total", "line.net"))
    session.prompt("Use the net price")
    session.edit("cart.py", "line.total", "line.net")
    memory.distill(hurry=True)
    memory.remember("The price of tea")
    path.write_text(ORIGINAL)
    first, _ = memory.search("net price", type="summary,note").answer.results
    assert (first.kind, first.freshness.state) == ("summary", "reverted")
