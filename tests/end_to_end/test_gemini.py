"""One memory for the real Gemini CLI and another client."""

import json
from pathlib import Path

from tests.conftest import program
from tests.support.drive_gemini import SETTINGS, calls, command, run_gemini, says
from tests.support.errands import FINDING, assert_the_cart_is_remembered, mend_the_jam
from tests.support.sandbox import files_holding


def test_work_in_each_is_recalled_in_the_other(box, memory):
    gemini, folder = program("gemini"), box.folder / "elsewhere" / ".gemini"
    box.env["PATH"] += f":{Path(program('node')).parent}"
    box.env["GEMINI_CLI_HOME"] = str(folder.parent)
    folder.mkdir(parents=True)
    # With this, its hooks get only a few of its variables.
    strict = SETTINGS["security"] | {"environmentVariableRedaction": {"enabled": True}}
    (folder / "settings.json").write_text(mine := json.dumps(SETTINGS | {"security": strict}))
    box.cli("install", "--agent", "gemini")
    box.start()
    (box.repo / "cart.py").write_text("total = price\n")
    mend_the_jam(box)

    fix = {"old_string": "total", "new_string": "price = 3\ntotal", "instruction": "Set it"}
    script = [
        calls("mcp_backtrail_search", query="quince") + command("python3 jam.py"),
        says(FINDING) + calls("replace", file_path="cart.py", **fix),
        calls("invoke_agent", agent_name="generalist", prompt="Count the jars"),
        command("echo 12"),
        calls("complete_task", result={"response": "Twelve."}),
        command(f"{box.home.launcher} remember 'Lids are tin'"),
        says("Mended."),
    ]
    requests, told = run_gemini(gemini, box, "Mend the cart", script)
    box.cli("flush")
    assert "Backtrail: recalled" in told
    assert "Make the jam" in requests[0] and "backtrail-mem-search" in requests[0]
    assert "Records of project shop" in requests[1]
    assert "Fixed by" in requests[1]
    assert_the_cart_is_remembered(box, memory, "gemini", folder / "tmp")

    box.env["BACKTRAIL_DISABLE"] = "1"
    script = [says("The door opens with walnut9083 today.") + command("true"), says("Opened.")]
    requests, _ = run_gemini(gemini, box, "Mend the cart", script, "--resume", "latest")
    del box.env["BACKTRAIL_DISABLE"]
    assert "Make the jam" in requests[0]  # the briefing outlasts its run
    box.cli("flush")
    assert "Opened." not in box.titles(type="reply")
    assert files_holding(box.home.path, "walnut9083") == []
    assert box.cli("status", "--json")["problems"] == []

    box.cli("uninstall", "--yes")
    assert (folder / "settings.json").read_text() == mine
