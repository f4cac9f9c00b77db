import base64
import json
import os
import uuid

import pytest

from tests.support.payloads import SAMPLES, git, sample

SHOP = {"CLAUDE_PROJECT_DIR": "/home/dev/shop"}

KEPT = {
    "post-compact-auto": "Ran echo three times.",
    "post-compact-manual": "Fixed total() in cart.py",
    "post-tool-use-agent": "Only test_cart.py calls it.",
    "post-tool-use-agent-background": "Review cart.py.",
    "post-tool-use-bash": "$ python3 -B test_cart.py; echo warning >&2\n---\nok\nwarning",
    "post-tool-use-bash-cd": "$ cd docs",
    "post-tool-use-bash-git-commit": "11aeae5 Fix total",
    "post-tool-use-bash-in-subagent": "$ grep -l total",
    "post-tool-use-bash-large-output": "$ seq 1 40000",
    "post-tool-use-bash-no-match": "No matches found",
    "post-tool-use-bash-sed-edit": "$ sed -i",
    "post-tool-use-edit": "+    return sum(i.price * i.qty for i in items)",
    "post-tool-use-failure-bash": "ModuleNotFoundError: No module named 'missing_module'",
    "post-tool-use-failure-mcp": "index is locked",
    "post-tool-use-failure-read": "File does not exist",
    "post-tool-use-glob": "cart.py\ntest_cart.py",
    "post-tool-use-grep-content": "cart.py:1:def total(items):",
    "post-tool-use-grep-files-with-matches": "test_cart.py",
    "post-tool-use-mcp": "1 hit for cart",
    "post-tool-use-mcp-structured": "STRUCT-FORM",
    "post-tool-use-notebook-edit": "-print(1)\n+print(2)",
    "post-tool-use-read": "Read cart.py (lines 1-3 of 3)",
    "post-tool-use-read-image": "Read logo.png",
    "post-tool-use-read-notebook": "Read nb.ipynb",
    "post-tool-use-skill": "toy:mem-search",
    "post-tool-use-task-create": "Task 1 [pending] Fix total",
    "post-tool-use-task-update": "Task 1 [completed]",
    "post-tool-use-todo-write": "[in_progress] Fix total",
    "post-tool-use-write-create": "assert total([]) == 0",
    "post-tool-use-write-update": '+print("ok")',
    "stop": "The total now multiplies price by quantity.",
    "stop-background-task": "Started.",
    "stop-failure": "rate_limit",
    "subagent-stop": "Only test_cart.py calls it.",
    "user-prompt-submit": "Fix the cart total: it ignores quantity.",
    "user-prompt-submit-slash-command": "/toy:mem-search cart",
}
NAMES = sorted(path.stem for path in SAMPLES.iterdir())
# Without one of these there is nothing to keep.
MESSAGES = {"prompt", "last_assistant_message", "compact_summary"}
ESSENTIAL = {"session_id", "hook_event_name", "tool_name", *MESSAGES}
ODD_VALUES = (None, 7, ["x"], {"x": [None]}, "\0")


@pytest.mark.parametrize("name", NAMES)
def test_each_real_payload_is_kept_once_or_not_at_all(memory, name):
    for _ in range(2):
        memory.receive(sample(name), SHOP)
    texts = memory.texts()
    if name in KEPT:
        assert len(texts) == 1 and KEPT[name] in texts[0]
    else:
        assert texts == []


@pytest.mark.parametrize("name", KEPT)
def test_a_field_of_the_wrong_type_does_not_lose_the_event(memory, name):
    payload = sample(name)
    for key in payload.keys() - ESSENTIAL:
        for odd in ODD_VALUES:
            # In a session of its own, so that it is no repeat of the one before.
            session = {"session_id": uuid.uuid4().hex}
            before = len(memory.records())
            memory.receive(payload | session | {key: odd}, SHOP)
            assert len(memory.records()) == before + 1, (key, odd)


@pytest.mark.parametrize("name", NAMES)
def test_a_field_of_the_wrong_type_raises_no_error(memory, name):
    payload = sample(name)
    odd_keys = payload.keys() & MESSAGES if name in KEPT else payload.keys()
    for key in odd_keys - {"session_id", "hook_event_name", "tool_name"}:
        for odd in ODD_VALUES:
            memory.receive(payload | {key: odd}, SHOP)
    assert memory.facade.problems() == []


def test_a_read_keeps_no_content_and_an_edit_no_original_file(memory):
    edit = sample("post-tool-use-edit")
    edit["tool_response"]["originalFile"] += "UNTOUCHED_LINE\n"
    for payload in (edit, sample("post-tool-use-read"), sample("post-tool-use-read-image")):
        memory.receive(payload, SHOP)
    edited, *reads = memory.texts()
    assert "UNTOUCHED_LINE" not in edited
    assert reads == ["Read cart.py (lines 1-3 of 3)", "Read logo.png"]


@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
def test_base64_is_dropped(memory, encode):
    memory.session().bash("show logo", f"before\n{encode(os.urandom(3000)).decode()}\n$ after")
    assert " ".join(memory.texts()[0].split()) == "$ show logo --- before [base64] $ after"


def test_long_output_keeps_its_ends_and_the_errors_between(memory):
    noise = "compiling module\n" * 800
    memory.session().bash("make", f"FIRST\n{noise}error: undefined symbol frob\n{noise}LAST")
    (text,) = memory.texts()
    assert all(part in text for part in ("FIRST", "undefined symbol frob", "LAST"))
    assert len(text) < 5000


def test_a_huge_prompt_is_cut(memory):
    memory.session().prompt("START " + "word " * 600_000 + "END")
    (text,) = memory.texts()
    assert text.startswith("START") and text.endswith("END") and len(text) < 20_000


def test_recalled_text_and_host_notices_are_not_stored_again(memory):
    session = memory.session()
    session.tool("mcp__plugin_backtrail_memory__search", {"query": "cart"}, "m1 cart")
    session.bash("backtrail search cart | head", "m1 cart")
    session.bash("cd x && '/a b/bin/backtrail' show m1", "m1 cart")
    session.prompt("<task-notification>\n<task-id>7</task-id></task-notification>")
    assert memory.texts() == []
    session.prompt("<system-reminder>be nice</system-reminder>\nfix it")
    session.reply("Done.<backtrail-context>m1 cart</backtrail-context>")
    session.reply("Again.&lt;backtrail-context&gt;m1 cart&lt;/backtrail-context&gt;")
    assert memory.texts() == ["fix it", "Done.", "Again."]


def test_a_record_knows_its_subagent_origin_and_place_in_git(memory):
    (memory.repo / "cart.py").write_text("total = 1\n")
    session = memory.session()
    session.prompt("look it up")
    session.tool("WebFetch", {"url": "https://example.com"}, {"result": "a page"}, agent_id="a1")
    session.edit("cart.py")
    prompt, fetch, edit = memory.records()
    assert (prompt.origin, fetch.origin, edit.origin) == ("user", "outside", "agent")
    assert (fetch.subagent, fetch.turn_id) == ("a1", prompt.turn_id)
    assert (edit.branch, edit.commit) == ("main", git(memory.repo, "rev-parse", "HEAD"))
    assert edit.files[0].fingerprint == git(memory.repo, "hash-object", "cart.py")


def test_the_same_words_in_two_turns_are_two_records(memory):
    session = memory.session()
    for _ in range(2):
        session.prompt("go on")
        session.reply("Done.")
    assert memory.texts() == ["go on", "Done."] * 2


def test_an_event_without_a_folder_stays_with_its_session(memory):
    session = memory.session()
    session.prompt("first")
    payload = session.payload("Stop", last_assistant_message="second")
    del payload["cwd"]
    memory.receive(payload, {})
    assert [record.project for record in memory.records()] == ["shop", "shop"]


def test_skipped_tools_and_excluded_projects_leave_nothing(memory):
    memory.configure(skip_tools=["Bash", "mcp__vault__*"])
    session = memory.session()
    session.bash("ls")
    session.tool("mcp__vault__read", {}, "x")
    session.prompt("kept")
    memory.configure(excluded_projects=[f"{memory.repo.parent}/sh*"])
    (memory.repo / "src").mkdir()
    memory.session(memory.repo / "src").prompt("excluded")
    memory.home.settings.write_text(json.dumps({"excluded_projects": []})[:-3])
    session.prompt("a typo in the settings ends no exclusion")
    assert memory.texts() == ["kept"]
