"""One memory for the real Copilot CLI and another client."""

import shutil
from pathlib import Path

from tests.conftest import program
from tests.support import errands
from tests.support.chat_model import calls, says
from tests.support.drive_copilot import command, run_copilot
from tests.support.errands import FINDING, FIX, JAM, LID, LINT, SLOPPY_FIX
from tests.support.sandbox import files_holding, wait_for


def test_work_in_each_is_recalled_in_the_other(box, memory):
    copilot, folder = program("copilot"), box.folder / "elsewhere"
    box.env["PATH"] += f":{Path(program('node')).parent}"
    box.env["COPILOT_HOME"] = str(folder)
    box.cli("install", "--agent", "copilot")
    errands.prepare(box)
    box.cli("remember", "Jars are glass", "--pin")
    errands.make_the_jam(box)

    edit = {"path": str(box.repo / "cart.py"), "old_str": "total"}
    task = {"agent_type": "general-purpose", "name": "count", "description": "Count"}
    script = [
        calls("backtrail-search", query="quince"),
        command(JAM),
        calls("edit", new_str=SLOPPY_FIX, **edit),
        calls("edit", FINDING, new_str=FIX, **edit),
        calls("task", prompt="Count the jars", mode="sync", **task),
        command("echo 12"),
        says("Twelve."),
        command(f"{box.home.launcher} remember 'Lids are tin'"),
        *(command(LID), command(LID), says("Mended.")),
        *(command(LINT), says("Linted.")),
    ]
    # Claude Code's plugin is loaded too.
    requests, _ = run_copilot(copilot, box, "Mend the cart", script, "--plugin-dir", box.root)
    wait_for(lambda: "Linted." in box.titles(type="reply"))
    box.cli("flush")
    assert "Make the jam" in requests[0]
    assert "<name>backtrail-mem-search</name>" in requests[0]
    assert requests[0].count("Jars are glass") == 1
    assert "Records of project shop" in requests[1]
    assert requests[5].count("Jars are glass") == 1  # the subagent's
    errands.assert_it_was_reminded_and_held(box, requests[-1])
    errands.assert_the_cart_is_remembered(box, memory, "copilot", folder / "session-state")

    box.env["BACKTRAIL_DISABLE"] = "1"
    script = [command("true", "The door opens with walnut9083 today."), says("Opened.")]
    run_copilot(copilot, box, "Mend the cart", script, "--continue")
    del box.env["BACKTRAIL_DISABLE"]

    (folder / "hooks" / "backtrail.json").unlink()  # which leaves only the plugin's hooks
    run_copilot(copilot, box, "Stir", [says("Stirred.")], "--continue", "--plugin-dir", box.root)
    wait_for(lambda: "Stirred." in box.titles(type="reply"))
    assert files_holding(box.home.path, "walnut9083") == []
    assert box.cli("status", "--json")["problems"] == []


def test_a_call_runs_though_the_data_folder_is_gone(box):
    """Copilot CLI denies a call if the hook before it fails."""
    box.env["PATH"] += f":{Path(program('node')).parent}"
    box.cli("install", "--agent", "copilot")
    shutil.rmtree(box.home.path)
    run_copilot(program("copilot"), box, "Go", [command("touch ran"), says("It ran.")])
    assert (box.repo / "ran").exists()
