"""One memory for the real Gemini CLI and another client."""

import json
from pathlib import Path

from tests.conftest import program
from tests.support import errands
from tests.support.drive_gemini import SETTINGS, calls, command, run_gemini, says
from tests.support.errands import FINDING, FIX, JAM, LID, LINT, SLOPPY_FIX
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
    errands.prepare(box)
    errands.make_the_jam(box)

    edit = {"file_path": "cart.py", "old_string": "total", "instruction": "Set it"}
    script = [
        calls("mcp_backtrail_search", query="quince") + command(JAM),
        calls("replace", new_string=SLOPPY_FIX, **edit),
        says(FINDING) + calls("replace", new_string=FIX, **edit),
        calls("invoke_agent", agent_name="generalist", prompt="Count the jars"),
        command("echo 12"),
        calls("complete_task", result={"response": "Twelve."}),
        command(f"{box.home.launcher} remember 'Lids are tin'"),
        *(command(LID), command(LID), says("Mended.")),
        *(command(LINT), says("Linted.")),
    ]
    requests, told = run_gemini(gemini, box, "Mend the cart", script)
    box.cli("flush")
    assert "Backtrail: recalled" in told
    assert "Make the jam" in requests[0] and "backtrail-mem-search" in requests[0]
    assert "Records of project shop" in requests[1]
    errands.assert_it_was_reminded_and_held(box, requests[-1])
    errands.assert_the_cart_is_remembered(box, memory, "gemini", folder / "tmp")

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
