"""The real Claude Code, against a scripted model."""

import json
import re
from pathlib import Path

import pytest

from backtrail.base.rendezvous import version_at
from backtrail.hosts.claude_code.client import ALLOW_RULES, SERVER_RULE
from backtrail.launch import without_shell
from tests.support import errands
from tests.support.drive_claude import (
    DEFAULT_ALLOWED_TOOLS,
    MockModel,
    ToolCall,
    Turn,
    clean_env,
    run_claude,
)
from tests.support.errands import FIX, JAM, LID, LINT, SLOPPY_FIX
from tests.support.payloads import git
from tests.support.recordings import verbatim
from tests.support.sandbox import plugin_copy, ready_cache
from tests.support.stub_model import GOOD_ANSWER

THREE_STEPS = [
    Turn(tools=[ToolCall(f"{SERVER_RULE}__search", {"query": "frobnicate"})]),
    Turn(tools=[ToolCall(f"{SERVER_RULE}__timeline", {"query": "frobnicate"})]),
    Turn(tools=[ToolCall(f"{SERVER_RULE}__get_observations", {"ids": ["m3", "m4"]})]),
    Turn("Found it."),
]


@pytest.fixture
def box(box, claude):
    box.env["PATH"] += f":{Path(claude).parent}"
    (box.repo / "cart.py").write_text("total = price\n")
    git(box.repo, "add", ".")
    git(box.repo, "commit", "-qm", "Add the cart")
    return box


@pytest.fixture
def session(box, claude):
    def run(prompt, turns, **options):
        options = {"plugin_dirs": [box.root], **options}
        done = run_claude(
            prompt, turns, claude=claude, home=box.user_home, cwd=box.repo, env=box.env, **options
        )
        assert (done.returncode, done.unplayed) == (0, []), done.stderr
        return done

    return run


def first_session(box, session, **options):
    path = str(box.repo / "cart.py")
    edit = {"file_path": path, "old_string": "price", "new_string": "price * quantity"}
    turns = [
        Turn(tools=[ToolCall("Read", {"file_path": path})]),
        Turn(tools=[ToolCall("Edit", edit)]),
        Turn(tools=[ToolCall("Bash", {"command": "python3 -c 'import frobnicate'"})]),
        Turn("The total counts quantity, but an import is broken."),
    ]
    done = session("Fix the cart total, see @cart.py", turns, **options)
    box.cli("flush")
    return done


def tool_results(run):
    messages = [m for m in run.requests[-1].body["messages"] if isinstance(m["content"], list)]
    blocks = [block for m in messages for block in m["content"] if block["type"] == "tool_result"]
    assert not any(block.get("is_error") for block in blocks), blocks
    return [json.dumps(block["content"]) for block in blocks]


def assert_recalls_the_first_session(run):
    told = re.search(r"(?s)<backtrail-context>.*</backtrail-context>", run.requests[0].text())[0]
    assert "cart.py" in told and "an import is broken" in told
    found, around, whole = tool_results(run)
    assert "import frobnicate" in found and "Edit cart.py" in around
    assert "+total = price * quantity" in whole and "ModuleNotFoundError" in whole


def test_the_manifests_for_windows_work_without_a_shell(box, session):
    plugin = plugin_copy(box, version_at())
    without_shell.rewrite_manifests(plugin)
    for script in ("hooks/launch.sh", "bin/backtrail"):
        (plugin / script).unlink()
    box.start()
    first_session(box, session, plugin_dirs=[plugin])
    options = {"plugin_dirs": [plugin], "allowed_tools": [SERVER_RULE]}
    assert_recalls_the_first_session(session("What was done?", THREE_STEPS, **options))


def test_the_next_session_knows_what_was_done_and_can_look_up_the_rest(box, session):
    first_session(box, session)
    second = session("What was done?", THREE_STEPS, allowed_tools=[SERVER_RULE])
    assert_recalls_the_first_session(second)
    assert set(ALLOW_RULES) <= set(second.requests[0].tool_names())  # and so not deferred
    assert len(box.titles(type="tool")) == 3
    assert git(box.repo, "status", "--porcelain", "--ignored") == "M cart.py"


def test_install_through_the_marketplace_and_uninstall(box, session):
    settings = box.user_home / ".claude" / "settings.json"
    settings.parent.mkdir()
    before = {"permissions": {"allow": list(DEFAULT_ALLOWED_TOOLS)}, "theme": "dark"}
    settings.write_text(json.dumps(before))
    installed = {"plugin_dirs": [], "allowed_tools": []}
    with MockModel([]) as nowhere:
        env = clean_env(box.user_home, nowhere.url, box.env)
        (box.user_home / "tmp").mkdir()
        for _ in range(2):
            box.cli("install", "--yes", env=env)
        assert json.loads(settings.read_text())["permissions"]["allow"][-5:] == [
            "Skill",
            *ALLOW_RULES,
            f"{SERVER_RULE}__remember",
        ]
        first_session(box, session, **installed)
        assert_recalls_the_first_session(session("What was done?", THREE_STEPS, **installed))
        box.cli("uninstall", "--yes", env=env)
        assert json.loads(settings.read_text()) == before

        box.session().prompt("from a session that was still open")
        assert "backtrail" not in session("Hello", [Turn("Hi.")], **installed).stdout
        assert box.home.worker() is None and list(box.home.spool.iterdir()) == []
        assert "cart total" in box.cli("search", "cart")
        box.env["BACKTRAIL_CACHE"] = str(ready_cache(box.folder / "own-cache"))
        box.cli("uninstall", "--yes", "--purge", env=env | box.env)
        assert [p.name for p in box.home.path.rglob("*") if p.is_file()] == ["uninstalled"]


def test_the_skill_may_use_the_read_tools_without_a_rule(box, session):
    box.cli("remember", "frobnicate is vendored")
    run = session("/backtrail:mem-search frobnicate", THREE_STEPS[:1], allowed_tools=[])
    assert "is vendored" in tool_results(run)[0]
    assert "backtrail install" in run.stdout  # the start line names what adds the rules


def test_compression_through_the_nested_client(box, session):
    (box.folder / "secret.txt").write_text("ATTACHED-FILE")
    with MockModel([Turn(json.dumps(GOOD_ANSWER))]) as compressor:
        sign_in = clean_env(box.user_home, compressor.url, box.env)
        box.configure(provider="auto", provider_env=sign_in | {"ANTHROPIC_API_KEY": "chosen"})
        session("Mention it", [Turn(f"See @{box.folder}/secret.txt and rewrite setup.cfg")])
        box.cli("flush")
    (request,) = compressor.requests
    assert request.tool_names() == [] and "haiku" in request.body["model"]
    assert "rewrite setup.cfg" in request.text() and "ATTACHED-FILE" not in request.text()
    assert "chosen" in json.dumps(request.headers) and "dummy" not in json.dumps(request.headers)
    assert box.titles(type="prompt,bugfix") == ["Mention it", "Cart total ignored quantity"]
    assert len(list(box.user_home.glob(".claude/projects/*/*.jsonl"))) == 1
    assert box.cli("status", "--json")["model"]["tokens_today"] == 110


@pytest.mark.parametrize("has_shell", [True, False])
def test_it_is_reminded_of_lessons_and_held_to_those_enforced(box, session, memory, has_shell):
    plugin = box.root if has_shell else plugin_copy(box, version_at())
    if not has_shell:
        without_shell.rewrite_manifests(plugin)
    errands.prepare(box)
    cart = {"file_path": str(box.repo / "cart.py")}
    jam, lid, lint = (Turn(tools=[ToolCall("Bash", {"command": one})]) for one in (JAM, LID, LINT))
    edits = [cart | {"old_string": "total", "new_string": text} for text in (SLOPPY_FIX, FIX)]
    turns = [
        *(jam, Turn(tools=[ToolCall("Read", cart)])),
        *(Turn(tools=[ToolCall("Edit", edit)]) for edit in edits),
        *(lid, lid, Turn("Mended."), lint, Turn("Linted.")),
    ]
    run = session("Mend the cart", turns, plugin_dirs=[plugin])
    errands.assert_it_was_reminded_and_held(box, run.requests[-1].text())
    assert "Stop hook additional context" in run.requests[-1].text()  # which shows no warning
    assert memory.load(box.user_home / ".claude" / "projects").errors == []
    assert verbatim(box.cli("export").splitlines()) == verbatim(memory.exported().splitlines())


def test_a_session_that_the_client_compacts_gets_its_handover(box, session):
    box.configure(channel="beta")
    box.start()
    session("Port the cart to Rust", [Turn("Started.")])
    session("/compact", [Turn("<summary>Something about a cart.</summary>")], args=["--continue"])
    told = session("go on", [Turn("Going on.")], args=["--continue"]).requests[-1].text()
    assert re.search(r"What the user said.*m\d+: Port the cart to Rust", told, re.S)


def test_a_fix_that_was_reverted_reaches_the_next_session_marked_so(box, session):
    first_session(box, session)
    git(box.repo, "commit", "-qam", "Count the quantity")
    git(box.repo, "revert", "--no-edit", "HEAD")
    told = session("Hello", [Turn("Hi.")]).requests[0].text()
    assert "- State: [reverted, " in told


def test_a_command_in_the_background_has_not_passed(box, session):
    check, path = {"command": "python3 cart.py"}, str(box.repo / "notes.txt")
    steps = [
        ToolCall("Bash", check),
        ToolCall("Write", {"file_path": path, "content": "no fix"}),
        ToolCall("Bash", check | {"run_in_background": True}),
        ToolCall("Bash", {"command": "sleep 2"}),
    ]
    session("Run the cart", [*(Turn(tools=[step]) for step in steps), Turn("Still broken.")])
    box.cli("flush")
    assert box.titles(type="tool").count("$ python3 cart.py") == 1
    assert box.titles(type="bugfix") == []


@pytest.mark.parametrize(("middle", "is_kept"), [("plain", True), ("<private>", False)])
def test_a_long_output_keeps_its_end_unless_that_is_private(box, session, middle, is_kept):
    passing = "a test passed\n" * 4000
    (box.repo / "log").write_text(f"{passing}{middle}\n{passing}FAILED quince\n")
    session("Show it", [Turn(tools=[ToolCall("Bash", {"command": "cat log"})]), Turn("Shown.")])
    box.cli("flush")
    assert box.titles(query="quince") == (["$ cat log"] if is_kept else [])
