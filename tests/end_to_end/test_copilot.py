"""One memory for the real Copilot CLI and another client."""

from pathlib import Path

from tests.conftest import program
from tests.support.chat_model import calls, says
from tests.support.drive_copilot import command, run_copilot
from tests.support.errands import FINDING, assert_the_cart_is_remembered, mend_the_jam
from tests.support.sandbox import files_holding, wait_for


def test_work_in_each_is_recalled_in_the_other(box, memory):
    copilot, folder = program("copilot"), box.folder / "elsewhere"
    box.env["PATH"] += f":{Path(program('node')).parent}"
    box.env["COPILOT_HOME"] = str(folder)
    box.cli("install", "--agent", "copilot")
    box.start()
    box.cli("remember", "Jars are glass", "--pin")
    mend_the_jam(box)
    (box.repo / "cart.py").write_text("total = price\n")

    fix = {"path": str(box.repo / "cart.py"), "old_str": "total", "new_str": "price = 3\ntotal"}
    task = {"agent_type": "general-purpose", "name": "count", "description": "Count"}
    script = [
        calls("backtrail-search", query="quince"),
        command("python3 jam.py"),
        calls("edit", FINDING, **fix),
        calls("task", prompt="Count the jars", mode="sync", **task),
        command("echo 12"),
        says("Twelve."),
        command(f"{box.home.launcher} remember 'Lids are tin'"),
        says("Mended."),
    ]
    # Claude Code's plugin is loaded too.
    requests, _ = run_copilot(copilot, box, "Mend the cart", script, "--plugin-dir", box.root)
    wait_for(lambda: "Mended." in box.titles(type="reply"))
    box.cli("flush")
    assert "Make the jam" in requests[0]
    assert "<name>backtrail-mem-search</name>" in requests[0]
    assert requests[0].count("Jars are glass") == 1
    assert "Records of project shop" in requests[1]
    assert "Fixed by" in requests[2]
    assert requests[4].count("Jars are glass") == 1  # the subagent's
    assert_the_cart_is_remembered(box, memory, "copilot", folder / "session-state")

    box.env["BACKTRAIL_DISABLE"] = "1"
    script = [command("true", "The door opens with walnut9083 today."), says("Opened.")]
    run_copilot(copilot, box, "Mend the cart", script, "--continue")
    del box.env["BACKTRAIL_DISABLE"]

    (folder / "hooks" / "backtrail.json").unlink()  # which leaves only the plugin's hooks
    run_copilot(copilot, box, "Stir", [says("Stirred.")], "--continue", "--plugin-dir", box.root)
    wait_for(lambda: "Stirred." in box.titles(type="reply"))
    assert files_holding(box.home.path, "walnut9083") == []
    assert box.cli("status", "--json")["problems"] == []
