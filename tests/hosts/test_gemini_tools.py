"""Gemini CLI's tools, as calls."""

import pytest

from backtrail.base.place import locate
from backtrail.hosts.gemini import tools
from backtrail.hosts.tool_entries import tool_use


@pytest.fixture
def describe(tmp_path):
    def call_of(name, given, **response):
        payload = tools.shared_call(name, given, response) | {"cwd": str(tmp_path)}
        failed = payload["hook_event_name"] != "PostToolUse"
        use = tool_use(payload, locate(str(tmp_path)), failed)
        return tools.DESCRIBERS[use.tool](use), failed

    return call_of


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
    call, failed = describe("run_shell_command", {"command": "make"}, llmContent=text)
    assert (call.output, call.exit_code, failed) == (output, exit_code, exit_code != 0)


@pytest.mark.parametrize("text", ["Output: a\nSignal: 9", "Command was automatically cancelled"])
def test_a_command_that_was_killed_has_failed(describe, text):
    assert describe("run_shell_command", {"command": "make"}, llmContent=text)[1]


def test_a_command_keeps_its_folder_and_may_go_on_in_the_background(describe):
    given, text = {"command": "make", "dir_path": "web"}, "Command moved to background (PID: 7)."
    call, _ = describe("run_shell_command", given, llmContent=text)
    assert (call.folder, call.outcome) == ("web", "background")


def test_an_edit_inside_a_private_span_shows_nothing_of_it(describe):
    shown = {
        "fileDiff": "--- a\n+++ a\n@@ -2,1 +2,1 @@\n-walnut\n+hazel\n",
        "originalContent": "<private>\nwalnut\n</private>\n",
    }
    call, _ = describe("replace", {"file_path": "a"}, returnDisplay=shown)
    assert call.output == "(a private change)"


def test_an_answer_is_kept_with_its_question(describe):
    given = {"questions": [{"question": "Which jar?"}]}
    call, _ = describe("ask_user", given, llmContent='{"answers": {"0": "Glass"}}')
    assert call.output == "Glass\n(Asked: Which jar?)"
