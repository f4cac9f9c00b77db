"""Gemini CLI's tools, as calls."""

import pytest

from backtrail.base.place import locate
from backtrail.hosts.conversion import to_event
from backtrail.hosts.gemini import tools
from backtrail.hosts.moments import Moment
from backtrail.hosts.registry import HOSTS


@pytest.fixture
def describe(tmp_path):
    def entry_of(name, given, content=None, display=None):
        use = tools.tool_use(tools.stored_name(name), "id", given, content, display, None)
        moment = Moment("id", 1, use, session="s", cwd=str(tmp_path))
        return to_event(HOSTS["gemini"], moment, locate(str(tmp_path))).entry

    return entry_of


@pytest.mark.parametrize(
    ("text", "output", "exit_code"),
    [
        ("<untrusted_context>\nOutput: a\nProcess Group PGID: 7\n</untrusted_context>", "a", 0),
        ("Output: (empty)\nExit Code: 3\nProcess Group PGID: 7", "", 3),
        ("Output: Exit Code: 3\nb\nProcess Group PGID: 7", "Exit Code: 3\nb", 0),
        ("Output: a\nExit Code: 1\n\n<hook_context>&lt;x&gt;</hook_context>", "a", 1),
        (
            "Command: make\nDirectory: (root)\nOutput: a\nError: (none)\nExit Code: 2\n"
            "Signal: (none)\nBackground PIDs: (none)\nProcess Group PGID: 7",
            "a",
            2,
        ),
    ],
)
def test_a_command_has_its_own_output_and_its_status(describe, text, output, exit_code):
    entry = describe("run_shell_command", {"command": "make"}, content=text)
    assert (entry.call.output, entry.call.exit_code) == (output, exit_code)
    assert entry.failed == (exit_code != 0)


@pytest.mark.parametrize("text", ["Output: a\nSignal: 9", "Command was automatically cancelled"])
def test_a_command_that_was_killed_has_failed(describe, text):
    assert describe("run_shell_command", {"command": "make"}, content=text).failed


def test_a_command_keeps_its_folder_and_may_go_on_in_the_background(describe):
    given, text = {"command": "make", "dir_path": "web"}, "Command moved to background (PID: 7)."
    call = describe("run_shell_command", given, content=text).call
    assert (call.folder, call.outcome) == ("web", "background")


def test_an_edit_inside_a_private_span_shows_nothing_of_it(describe):
    shown = {
        "fileDiff": "--- a\n+++ a\n@@ -2,1 +2,1 @@\n-walnut\n+hazel\n",
        "originalContent": "<private>\nwalnut\n</private>\n",
    }
    call = describe("replace", {"file_path": "a"}, display=shown).call
    assert call.output == "(a private change)"


def test_an_answer_is_kept_with_its_question(describe):
    given = {"questions": [{"question": "Which jar?"}]}
    entry = describe("ask_user", given, content='{"answers": {"0": "Glass"}}')
    assert entry.text == "Glass\n(Asked: Which jar?)"
