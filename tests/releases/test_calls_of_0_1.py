"""Calls, from the text that 0.1.0 stored."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.events.call import Call, Diff, Task
from backtrail.store.migrations.calls_of_0_1 import call_in
from tests.test_properties import seeded

PIECES = ["$ ", "\n---\n", "\n", "@@ file ", "Task 1 ", "[done] ", "cd a", "'", "(cell ", "x"]


def test_a_failed_command_has_its_folder_and_exit_code():
    call = call_in("$ cd api && pytest\n---\nExit code 2\nno tests", "Bash", True, "claude-code")
    assert call == Call("run", "cd api && pytest", "Exit code 2\nno tests", "failed", "api", 2)


@pytest.mark.parametrize(("agent", "exit_code"), [("claude-code", 0), ("codex", None)])
def test_a_command_that_did_not_fail_exited_with_0_if_its_client_would_tell(agent, exit_code):
    assert call_in("$ ls", "Bash", False, agent).exit_code == exit_code


@pytest.mark.parametrize(
    ("output", "failed", "outcome"),
    [
        ("The user doesn't want to proceed with this tool use.", True, "declined"),
        ("(started in the background)", False, "background"),
        ("half\n(interrupted)", False, "interrupted"),
    ],
)
def test_an_outcome_that_only_the_output_shows(output, failed, outcome):
    assert call_in(f"$ make\n---\n{output}", "Bash", failed, "claude-code").outcome == outcome


@pytest.mark.parametrize(
    ("tool", "text", "diffs"),
    [
        ("Edit", "Edit my cart.py\n---\n-a\n+b", [Diff("my cart.py", "-a\n+b")]),
        ("Write", "Write a.py\n---\nx = 1", [Diff("a.py", "x = 1", is_new_file=True)]),
        ("Write", "Write a.py\n---\n@@ 1\n+x", [Diff("a.py", "@@ 1\n+x")]),
        ("NotebookEdit", "Edit n.ipynb (cell 2)\n---\n+x", []),
        (
            "apply_patch",
            "Edit a.py, b.py\n---\n@@ file a.py\n+1\n@@ file b.py\n+2",
            [Diff("a.py", "+1"), Diff("b.py", "+2")],
        ),
    ],
)
def test_an_edits_diffs(tool, text, diffs):
    assert call_in(text, tool, False, None).diffs == diffs


def test_a_failed_edit_changed_nothing():
    assert call_in("Edit a.py\n---\nString not found", "Edit", True, None).diffs == []


@pytest.mark.parametrize(
    ("tool", "text", "tasks"),
    [
        ("TaskCreate", "Task 1 [pending] Fix total", [Task("pending", "Fix total", "1")]),
        ("TaskUpdate", "Task 1 [completed]", [Task("completed", "", "1")]),
        ("TodoWrite", "Tasks\n---\n[done] A\n[open] B", [Task("done", "A"), Task("open", "B")]),
    ],
)
def test_tasks(tool, text, tasks):
    assert call_in(text, tool, False, None).tasks == tasks


@seeded
@given(
    st.lists(st.sampled_from(PIECES)).map("".join),
    st.sampled_from([None, "Bash", "Edit", "apply_patch", "TodoWrite"]),
    st.booleans(),
)
def test_any_text_is_rendered_again_unchanged(text, tool, failed):
    call = call_in(text, tool, failed, None)
    assert call.text == Call.unpack(call.pack(), text).text == text
