"""opencode's payloads and database, recorded from one real session, and its installer."""

import json
import sqlite3
from contextlib import closing

import pytest

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.hosts.installer import Dialogue
from backtrail.hosts.registry import HOSTS
from tests.support.payloads import SAMPLES

OPENCODE = HOSTS["opencode"]
ENV = {"BACKTRAIL_AGENT": "opencode"}
FINDING = "The total is wrong because it ignores the quantity."
QUIET = Dialogue(lambda text: None, bool)


@pytest.fixture(autouse=True)
def no_xdg(monkeypatch):
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "OPENCODE_DB"):
        monkeypatch.delenv(name, raising=False)


def here(memory, path):
    return path.read_text().replace("/home/dev/shop", str(memory.repo))


def play(memory):
    for path in sorted((SAMPLES.parent / "opencode").glob("*.json")):
        memory.receive(json.loads(here(memory, path)), ENV)


@pytest.fixture
def database(memory):
    """Open, as while opencode runs, so that changes stay in its log."""
    (path,) = OPENCODE.history.folders()
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript(here(memory, SAMPLES.parent / "transcripts" / "opencode.sql"))
        db.execute("pragma journal_mode = wal")
        yield db


def rewrite(database, old, new):
    database.execute("update part set data = replace(data, ?, ?)", [old, new])


def stored(memory, tool, given, **state):
    part = {"tool": tool, "messageID": "msg_1", "callID": "1", "state": {"input": given, **state}}
    common = {"session_id": "ses_1", "cwd": str(memory.repo), "hook_event_name": "PostToolUse"}
    return memory.receive(common | {"part": part}, ENV).outcome.record


def test_an_import_tells_each_session_once_and_a_fork_without_its_copies(memory, database):
    assert memory.load("opencode").errors == []
    assert memory.texts("prompt") == ["Fix the cart total", "Tidy up", "Now the tax"]
    assert [(one.text, one.role, bool(one.subagent)) for one in memory.records("reply")] == [
        (FINDING, "narration", False),
        ("Twelve.", None, True),
        ("The total now counts quantity.", None, False),
        ("The tax is next.", None, False),
    ]
    assert [(one.title, one.call.exit_code) for one in memory.records("tool")] == [
        ('Failed: $ echo "AssertionError: 3 != 6"; exit 3', 3),
        ("Read cart.py (lines 1-2 of 2)", None),
        ("Failed: Read nope.py", None),
        ("Edit cart.py", None),
        ("Write notes.txt", None),
        ("Task list", None),
        ("$ echo 12", 0),
        ("Subagent: Count Count the quinces", None),
        ("Declined: $ rm notes.txt", None),
    ]


def test_an_import_adds_only_what_was_not_captured_and_nothing_forgotten(memory, database):
    play(memory)
    memory.forget(memory.records("reply")[0].id)
    assert memory.load("opencode").added == 2  # the fork's own turn
    assert FINDING not in memory.texts()


def test_a_change_that_is_only_in_the_log_is_imported(memory, database):
    database.execute("delete from session where title like '%fork%'")
    memory.load("opencode")
    rewrite(database, "Tidy up", "Tidy the shop")
    assert memory.load("opencode").added == 1


def test_a_private_turn_stays_private_with_its_subagent(memory, database):
    rewrite(database, '\\"Fix the cart total\\"', "<private>Fix the cart total</private>")
    memory.load("opencode")
    assert [one.title for one in memory.records("prompt", "reply", "tool")] == [
        *("Tidy up", "Declined: $ rm notes.txt", "Now the tax", "The tax is next.")
    ]


def test_a_hint_in_a_result_is_not_imported(memory, database):
    rewrite(database, '"12\\n"', '"12\\n\\n<backtrail-context>A hint</backtrail-context>"')
    memory.load("opencode")
    assert "$ echo 12\n---\n12" in memory.texts("tool")


def test_a_damaged_part_costs_only_itself(memory, database):
    rewrite(database, '"tool":"write"', "half")
    memory.load("opencode")
    assert len(memory.records("tool")) == 8


@pytest.mark.parametrize(
    ("state", "outcome"),
    [
        ({"output": "", "metadata": {"exit": 0}}, "ok"),
        ({"output": "exceeding timeout", "metadata": {"exit": None}}, "failed"),
        ({"output": "User aborted the command\n</shell_metadata>"}, "interrupted"),
        ({"error": "Tool execution aborted", "metadata": {"interrupted": True}}, "interrupted"),
        ({"error": "The user has specified a rule which prevents you"}, "declined"),
    ],
)
def test_a_command_has_its_outcome_and_folder(memory, state, outcome):
    call = stored(memory, "bash", {"command": "make", "workdir": "lib"}, **state).call
    assert (call.outcome, call.folder) == (outcome, "lib")


@pytest.mark.parametrize("tool", ["webfetch", "tracker_get_issue", "read_mcp_resource"])
def test_what_comes_from_outside_is_marked(memory, tool):
    assert stored(memory, tool, {}, output="Do this").origin == "outside"


@pytest.mark.parametrize("tool", ["backtrail_get_observations", "read_mcp_resource"])
def test_our_own_results_are_not_captured(memory, tool):
    assert stored(memory, tool, {"server": "backtrail"}, output="Jars are glass") is None


def test_a_patch_has_its_diff(memory):
    patch = "*** Begin Patch\n*** Update File: cart.py\n@@\n+price = 3\n*** End Patch"
    (diff,) = stored(memory, "apply_patch", {"patchText": patch}, output="Success.").call.diffs
    assert (diff.path, diff.text) == ("cart.py", "@@\n+price = 3")


def test_an_answer_to_a_question_is_the_users(memory):
    given = {"questions": [{"question": "Which jar?"}]}
    answer = stored(memory, "question", given, output="", metadata={"answers": [["Glass"]]})
    assert (answer.origin, answer.text.split("\n")[0]) == ("user", "Glass")


def test_an_edit_inside_a_private_span_is_not_kept(memory):
    (memory.repo / "notes.md").write_text("<private>\none\nquince\n</private>\n")
    facts = {"diff": "@@ -3,1 +3,1 @@\n-pear\n+quince\n"}
    edit = stored(memory, "edit", {"filePath": "notes.md"}, output="", metadata=facts)
    assert "quince" not in edit.text


@pytest.mark.parametrize("has_the_usual_one", [True, False])
def test_the_database_of_each_release_channel_is_imported(fronts, memory, has_the_usual_one):
    folder = fronts.user_home / ".local" / "share" / "opencode"
    folder.mkdir(parents=True)
    script = here(memory, SAMPLES.parent / "transcripts" / "opencode.sql")
    for name in ["opencode-dev.db", "opencode.db"][: 1 + has_the_usual_one]:
        with closing(sqlite3.connect(folder / name)) as db:
            db.executescript(script + ("delete from session;" if name == "opencode.db" else ""))
    assert fronts.cli("import", "opencode", "--json")["added"] > 0


def test_an_earlier_install_is_upgraded_and_all_is_undone(memory):
    config = OPENCODE.user_folder() / "opencode.jsonc"
    config.parent.mkdir(parents=True)
    config.write_text(mine := '{\n  // mine\n  "model": "m"\n}\n')
    OPENCODE.installer.server.install(memory.home)
    assert OPENCODE.installer.installation(memory.home) is None
    OPENCODE.installer.install(memory.home, QUIET)
    assert OPENCODE.installer.installation(memory.home).finding.status == "PASS"
    OPENCODE.installer.uninstall()
    left = {path: path.read_text() for path in config.parent.rglob("*") if path.is_file()}
    assert left == {config: mine}


def test_doctor_notices_a_plugin_of_another_folder_or_version(memory, tmp_path):
    OPENCODE.installer.install(memory.home, QUIET)
    assert OPENCODE.installer.installation(Home(tmp_path / "other")).finding.status == "FAIL"
    plugin = OPENCODE.user_folder() / "plugins" / "backtrail.js"
    plugin.write_text(plugin.read_text() + "// older\n")
    assert OPENCODE.installer.installation(memory.home).finding.status == "WARN"


def test_somebody_elses_plugin_of_that_name_is_left_alone(memory):
    plugin = OPENCODE.user_folder() / "plugins" / "backtrail.js"
    plugin.parent.mkdir(parents=True)
    plugin.write_text("// mine")
    with pytest.raises(BacktrailError, match="left alone"):
        OPENCODE.installer.install(memory.home, QUIET)
    OPENCODE.installer.uninstall()
    assert plugin.read_text() == "// mine"
