"""Cursor cannot run without an account. These payloads are built after the source of its SDK."""

import json
import subprocess

import pytest

from backtrail.base.errors import BacktrailError
from backtrail.events import spool
from backtrail.hosts.installer import Dialogue
from backtrail.hosts.registry import HOSTS
from tests.support.payloads import SAMPLES, repository
from tests.support.sandbox import files_holding

CURSOR = HOSTS["cursor"]
RECORDED = {path.stem[3:]: path for path in sorted((SAMPLES.parent / "cursor").glob("*.json"))}
QUIET = Dialogue(lambda text: None, bool)
# Those that it passes on to Claude Code's plugins.
PLUGINS_EVENTS = {
    "sessionStart": "SessionStart",
    "beforeSubmitPrompt": "UserPromptSubmit",
    "postToolUse": "PostToolUse",
    "subagentStop": "SubagentStop",
    "stop": "Stop",
    "sessionEnd": "SessionEnd",
}


def payload(name, folder, **fields):
    return json.loads(RECORDED[name].read_text().replace("/home/dev/shop", str(folder))) | fields


def written(folder):
    """It follows each `afterFileEdit`."""
    given = {"file_path": f"{folder}/cart.py", "content": "total = 6"}
    return {"tool_name": "Write", "tool_input": given, "tool_use_id": "written"}


def send(memory, name, agent="cursor", **fields):
    return memory.receive(payload(name, memory.repo, **fields), {"BACKTRAIL_AGENT": agent})


def run_hooks(box, given):
    """As its SDK does, with a here-document. Gives what each hook printed."""
    folder, name = box.user_home / ".cursor", given["hook_event_name"]
    (entry,) = json.loads((folder / "hooks.json").read_text())["hooks"][name]
    script = f"{entry['command']} <<'END'\n{json.dumps(given)}\nEND"
    options = {"env": box.env, "cwd": folder, "stdin": subprocess.DEVNULL}
    printed = [subprocess.check_output(["/bin/sh", "-c", script], **options)]
    if event := PLUGINS_EVENTS.get(name):
        printed.append(box.hook_process(event).communicate(json.dumps(given).encode())[0])
    return [json.loads(one) for one in printed if one]


def test_with_the_plugin_too_all_is_stored_and_told_once(box):
    box.cli("install", "--agent", "cursor")
    box.cli("remember", "Jars are glass", "--pin")
    box.cli("stop")  # the briefing needs the longer deadline of a start
    (welcome,) = run_hooks(box, payload("session-start", box.repo))
    assert "Jars are glass" in welcome["additional_context"]
    for name in list(RECORDED)[1:]:
        run_hooks(box, payload(name, box.repo))
    run_hooks(box, payload("read", box.repo, **written(box.repo)))
    box.cli("flush")
    assert box.titles(type="prompt") == ["Fix the cart total"]
    assert box.titles(type="tool") == [
        "Failed: $ pytest",
        "Read cart.py",
        "Edit cart.py",
        "$ pytest",
    ]
    assert spool.missed(box.home) == []
    assert files_holding(box.home.path, "dev@example.com") == []
    assert "The agent said: The total now counts quantity." in box.session().start().context

    box.cli("remember", "Count the quantity", "--when", '{"on": "error", "shows": "Error"}')
    other = {"conversation_id": "other", "tool_use_id": "other"}
    run_hooks(box, payload("session-start", box.repo, **other))
    (hint,) = run_hooks(box, payload("shell-failed", box.repo, **other))
    assert "Count the quantity" in hint["additional_context"]


def test_the_plugin_alone_records_a_session_as_cursors(memory):
    send(memory, "prompt", "claude-code")
    send(memory, "read", "claude-code", **written(memory.repo))
    assert [(one.agent, one.title) for one in memory.records()] == [
        ("cursor", "Fix the cart total"),
        ("cursor", "Write cart.py"),
    ]


@pytest.mark.parametrize(
    ("name", "fields", "outcome", "exit_code"),
    [
        ("shell", {}, "ok", 0),
        ("shell", {"tool_output": '{"output": "no", "exitCode": 1}'}, "failed", 1),
        ("shell", {"tool_output": '{"shell_id": 1, "pid": 2}'}, "background", None),
        ("shell", {"tool_output": "not JSON"}, "ok", None),
        ("shell-failed", {"error_message": "Command failed with exit code 3"}, "failed", 3),
        ("shell-failed", {"is_interrupt": True}, "interrupted", None),
        ("shell-failed", {"failure_type": "permission_denied"}, "declined", None),
        ("mcp", {"tool_name": "MCP:ask", "tool_output": '{"error": "down"}'}, "failed", None),
        ("mcp", {"tool_name": "MCP:ask", "tool_output": '{"rejected": true}'}, "declined", None),
    ],
)
def test_a_call_has_its_outcome(memory, name, fields, outcome, exit_code):
    call = send(memory, name, **fields).outcome.record.call
    assert (call.outcome, call.exit_code) == (outcome, exit_code)


@pytest.mark.parametrize("tool", ["Fetch", "MCP:get_issue"])
def test_what_comes_from_outside_is_marked(memory, tool):
    assert send(memory, "mcp", tool_name=tool).outcome.record.origin == "outside"


def test_a_search_is_left_out_only_if_it_was_ours(memory):
    memory.remember("Jars are glass")
    for text in (memory.search("jars").to_text(), "3 pages mention jars"):
        output = json.dumps({"content": [{"type": "text", "text": text}]})
        send(memory, "mcp", tool_name="MCP:search", tool_output=output, tool_use_id=text[:5])
    assert [record.call.output for record in memory.records("tool")] == ["3 pages mention jars"]


def test_prompts_that_carry_the_conversations_id_begin_turns_of_their_own(memory):
    same = {"conversation_id": "one", "generation_id": "one"}
    for text in ("<private>Go</private>", "Go on", "Go on"):
        send(memory, "prompt", prompt=text, **same)
    send(memory, "shell", conversation_id="one")
    _, prompt, call = memory.records()
    assert call.turn_id == prompt.turn_id


@pytest.mark.parametrize(("prompt", "calls"), [("Count", 1), ("<private>Count</private>", 0)])
def test_a_subagents_calls_belong_to_its_parents_turn(memory, prompt, calls):
    parent = send(memory, "prompt", prompt=prompt).outcome.session_id
    send(memory, "subagent-start")
    send(memory, "shell", conversation_id="child")
    found = [(one.session_id, one.subagent) for one in memory.records("tool")]
    assert found == [(parent, "child")] * calls


def test_an_edit_of_a_file_with_private_text_keeps_no_lines(memory):
    (memory.repo / "cart.py").write_text("<private>\nquince\n</private>\n")
    edits = [{"old_string": "pear", "new_string": "quince"}]
    assert send(memory, "file-edit", edits=edits).outcome.record.text == "Edit cart.py"


def test_a_turn_is_filed_in_the_workspace_root_that_it_edits(memory, tmp_path):
    web = repository(tmp_path / "web")
    (web / "cart.py").write_text("<private>\nquince\n</private>\n")
    window = {"workspace_roots": [str(memory.repo), str(web)]}
    edits = [{"old_string": "pear", "new_string": "quince"}]
    send(memory, "prompt", **window)
    send(memory, "file-edit", file_path=str(web / "cart.py"), edits=edits, **window)
    send(memory, "response", **window)
    assert [record.project for record in memory.records()] == ["web"] * 3
    assert memory.texts("tool") == ["Edit cart.py"]


def test_only_an_event_that_can_carry_a_hint_gets_one(memory):
    (memory.repo / "cart.py").write_text("total = 1\n")
    memory.remember("Totals are in cents", files=["cart.py"])
    assert "Totals are in cents" in send(memory, "read", conversation_id="other").context
    assert send(memory, "file-edit").context == ""


def test_a_notice_that_it_cannot_show_waits_for_another_client(memory):
    spool.note_missed(memory.home, "the disk was full")
    send(memory, "session-start")
    assert "the disk was full" in memory.session().start().line


@pytest.mark.parametrize(
    "before", [None, '{\n  "version": 1, // mine\n  "hooks": {"other": [{"command": "x"}]}\n}\n']
)
def test_an_earlier_install_is_upgraded_and_all_is_undone(memory, before):
    CURSOR.installer.server.install(memory.home)
    if before:
        CURSOR.installer.hooks_path.write_text(before)
    for _ in range(2):
        CURSOR.installer.install(memory.home, QUIET)
    assert CURSOR.installer.hooks_path.read_text().count('"version": 1') == 1
    assert CURSOR.installer.installation(memory.home).finding.status == "PASS"
    CURSOR.installer.uninstall()
    left = [
        path.read_text() for path in CURSOR.installer.hooks_path.parent.rglob("*") if path.is_file()
    ]
    assert left == ([before] if before else [])


def test_if_one_file_does_not_parse_neither_is_changed(memory):
    CURSOR.installer.hooks_path.parent.mkdir(parents=True)
    CURSOR.installer.server.path.write_text("{half")
    with pytest.raises(BacktrailError, match="left alone"):
        CURSOR.installer.install(memory.home, QUIET)
    assert not CURSOR.installer.hooks_path.exists()


@pytest.mark.parametrize("order", [1, -1])
def test_a_private_chats_subagent_stays_private_beside_another_chat(memory, order):
    for chat, prompt in [("hushed", "<private>Count</private>"), ("open", "Count")][::order]:
        send(memory, "prompt", conversation_id=chat, prompt=prompt)
        child = {"conversation_id": f"{chat}-child", "subagent_id": f"{chat}-child"}
        send(memory, "subagent-start", parent_conversation_id=chat, **child)
    for child in ("hushed-child", "unknown", "open-child"):
        send(memory, "shell", conversation_id=child)
    assert [(one.session, one.subagent) for one in memory.records("tool")] == [
        ("open", "open-child")
    ]


def test_a_tool_can_be_skipped_by_the_name_that_cursor_gives_it(memory):
    memory.configure(skip_tools=["Shell"])
    send(memory, "shell")
    assert memory.records() == []
