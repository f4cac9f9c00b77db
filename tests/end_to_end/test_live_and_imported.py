"""A session in a real client gives the same records live and on import."""

import json
from pathlib import Path

from tests.conftest import program
from tests.support import drive_codex
from tests.support.drive_claude import ToolCall, Turn, run_claude
from tests.support.drive_terminal import ENTER, ESCAPE, TAB, UP, terminal
from tests.support.payloads import repository
from tests.support.sandbox import files_holding

FINDING = "The lid is too small, because the jar's neck grew."
FIELDS = ("kind", "role", "origin", "title", "text", "failed", "subagent")


def agreed(box, memory, transcripts):
    """The titles of the records in force, by role or kind, once both ways are seen to agree."""
    box.cli("flush")
    assert box.cli("status", "--json")["problems"] == []
    assert memory.load(transcripts).errors == []
    live, imported = (
        {
            line["uid"]: {name: line.get(name) for name in (*FIELDS, "superseded_by")}
            for line in map(json.loads, lines)
            if line["kind"] in ("prompt", "reply", "tool")
        }
        for lines in (box.cli("export").splitlines(), memory.facade.transfers.export_lines())
    )
    assert live == imported
    return {(r["role"] or r["kind"], r["title"]) for r in live.values() if not r["superseded_by"]}


def bash(command):
    return ToolCall("Bash", {"command": command})


def test_claude_code_in_a_terminal(box, memory, claude):
    options = [{"label": "Glass", "description": "Clear"}, {"label": "Tin", "description": "Light"}]
    question = {"question": "Which jar?", "header": "Jar", "multiSelect": False, "options": options}
    turns = [
        Turn(FINDING, [bash("touch lid")]),
        Turn("Let me look.", [bash("echo walnut9083")]),
        Turn(tools=[bash("touch label")]),
        Turn(tools=[ToolCall("AskUserQuestion", {"questions": [question]})]),
        Turn("Glass then."),
        Turn(tools=[bash("sh wait.sh first")]),
        Turn(tools=[bash("sh wait.sh second")]),
        Turn("Tins it is."),
        Turn("Kept in glass."),
        Turn("Fed."),
    ]
    (box.repo / "wait.sh").write_text("touch $1; until [ -e $1.done ]; do sleep 0.1; done")
    box.start()

    def is_stored(title):
        return lambda: title in box.titles(type="prompt,reply")

    with terminal(claude, box, turns, ["Bash(sh:*)", "Bash(echo:*)"]) as screen:
        screen.wait_for("for shortcuts")
        screen.press("make jam", ENTER)
        screen.wait_for("always allow access")
        screen.press(UP, TAB, "not here <private>walnut9083</private>", ENTER)
        screen.wait_until(lambda: "$ echo walnut9083" in box.titles(type="tool"))
        screen.press(TAB, "and date it", ENTER)
        screen.wait_for("Type something else")
        screen.press(ENTER)
        screen.wait_until(is_stored("Glass then."))
        screen.press("wait", ENTER)
        screen.wait_until((box.repo / "first").exists)
        screen.press("label them too", ENTER)
        (box.repo / "first.done").touch()
        screen.wait_until((box.repo / "second").exists)
        screen.press(ESCAPE)
        screen.wait_for("should Claude do instead?")
        screen.press("always use tins", ENTER)
        screen.wait_until(is_stored("Tins it is."))
        screen.press("/rewind", ENTER)
        screen.wait_for("conversation to the point before")
        screen.press(UP, ENTER)
        screen.wait_for("Summarize from here")
        screen.press(ENTER)
        screen.wait_for("always use tins")
        screen.press("\x15", "keep the glass", ENTER)
        screen.wait_until(is_stored("Kept in glass."))
        screen.press("/goal feed the marten", ENTER)
        screen.wait_until(is_stored("Fed."))
    assert agreed(box, memory, box.user_home / ".claude" / "projects") == {
        *(("prompt", text) for text in ("make jam", "wait", "label them too", "keep the glass")),
        *(("reply", text) for text in ("Glass then.", "Kept in glass.", "Fed.")),
        ("prompt", "/goal feed the marten"),
        ("prompt", "and date it"),
        ("tool", "$ touch label"),
        ("narration", FINDING),
        ("refusal", "not here (Declined: $ touch lid)"),
        ("answer", "Glass (Asked: Which jar? The option said: Clear)"),
        ("rewind", "The user rewound the conversation, and took back what this replaces."),
        ("tool", "Declined: $ touch lid"),
        ("tool", "$ echo [private]"),
        ("tool", "$ sh wait.sh first"),
        ("tool", "Interrupted: $ sh wait.sh second"),
    }
    assert files_holding(box.home.path, "walnut9083") == []


def test_claude_code_from_a_script_with_a_subagent(box, memory, claude):
    (box.repo / "cart.py").write_text("total = price\n")
    path = {"file_path": str(box.repo / "cart.py")}
    task = {"description": "Count", "prompt": "Count the quinces", "run_in_background": False}
    turns = [
        Turn(FINDING, [ToolCall("Read", path), bash("false")]),
        Turn(tools=[ToolCall("Edit", path | {"old_string": "absent", "new_string": "x"})]),
        Turn(tools=[ToolCall("Edit", path | {"old_string": "price", "new_string": "price * 2"})]),
        Turn(tools=[ToolCall("Write", {"file_path": str(box.repo / "a.txt"), "content": "a"})]),
        Turn(tools=[ToolCall("Agent", task)]),
        Turn("There seem to be twelve of them here.", [bash("echo 12")], lane="the quinces"),
        Turn("Twelve.", lane="the quinces"),
        Turn("Done."),
    ]
    where = {"claude": claude, "home": box.user_home, "cwd": box.repo, "plugin_dirs": [box.root]}
    allowed = ["Read", "Edit(cart.py)", "Bash", "Agent"]
    run = run_claude("Make the jam", turns, env=box.env, allowed_tools=allowed, **where)
    assert (run.returncode, run.unplayed) == (0, [])
    assert agreed(box, memory, box.user_home / ".claude" / "projects") >= {
        ("narration", FINDING),
        ("tool", "Failed: Edit cart.py"),
        ("tool", "Declined: Write a.txt"),
        ("reply", "Twelve."),
    }

    turns = [Turn("The door opens with walnut9083 today.", [bash("true")]), Turn("Opened.")]
    off = box.env | {"BACKTRAIL_DISABLE": "1"}
    run_claude("Open the door", turns, env=off, args=["--continue"], **where)
    turns = [Turn("The spoon has gone missing as well.", [bash("true")]), Turn("Stirred.")]
    run_claude("Stir", turns, env=box.env, args=["--continue"], **where)
    box.cli("flush")
    assert "The spoon has gone missing as well." in box.titles(type="reply")
    assert files_holding(box.home.path, "walnut9083") == []


def test_work_in_an_added_folder_is_filed_there(box, memory, claude):
    web = repository(box.folder / "web")
    box.start()
    write = ToolCall("Write", {"file_path": str(web / "app.js"), "content": "menu()"})
    where = {"claude": claude, "home": box.user_home, "cwd": box.repo, "plugin_dirs": [box.root]}
    options = {"env": box.env, "args": ["--add-dir", str(web)], "allowed_tools": ["Write"]}
    run_claude("Add a menu", [Turn(FINDING, [write]), Turn("Added.")], **options, **where)
    assert ("tool", "Write app.js") in agreed(box, memory, box.user_home / ".claude" / "projects")
    assert {record.project for record in memory.records()} == {"web"}
    assert {"Add a menu", FINDING, "Added."} <= set(box.titles(project="web"))
    assert box.titles(project="shop") == []


def test_codex(box, memory):
    box.env["PATH"] += f":{Path(program('node')).parent}"
    (box.user_home / ".codex").mkdir()
    box.cli("install", "--agent", "codex")
    box.start()
    (box.repo / "cart.py").write_text("total = price\n")
    fix = (
        "*** Begin Patch\n*** Update File: cart.py\n@@\n+price = 3\n total = price\n*** End Patch\n"
    )
    steps = [
        drive_codex.narrated(FINDING, drive_codex.command("python3 cart.py")),
        drive_codex.patch(fix),
        drive_codex.command("sleep 1; echo late", yield_time_ms=250),
        drive_codex.command("sleep 2"),
        drive_codex.message("Mended."),
    ]
    drive_codex.run_codex(program("codex"), box, "Mend the cart", steps)
    steps = [drive_codex.narrated(f"Again. {FINDING}", steps[0]), drive_codex.message("Same.")]
    drive_codex.run_codex(program("codex"), box, "Once more", steps, resumes=True)
    assert agreed(box, memory, box.user_home / ".codex" / "sessions") >= {
        ("narration", FINDING),
        ("narration", f"Again. {FINDING}"),
        ("tool", "Failed: $ python3 cart.py"),
        ("tool", "Edit cart.py"),
    }
