"""The real Qwen Code shares one memory with other clients."""

import json

import pytest

from backtrail.base.files import write_object
from tests.support import errands
from tests.support.chat_model import calls, says
from tests.support.drive_qwen import run_qwen
from tests.support.errands import FINDING, FIX, JAM, LID, LINT, SLOPPY_FIX


def command(line, narration=None):
    return calls("run_shell_command", narration, command=line)


def test_work_in_each_is_recalled_in_the_other(box, memory):
    box.cli("install", "--agent", "qwen")
    errands.prepare(box)
    errands.make_the_jam(box)
    cart = {"file_path": str(box.repo / "cart.py")}
    task = {"description": "Count", "prompt": "Count the jars", "run_in_background": False}
    script = [
        calls("tool_call", name="mcp__backtrail__search", arguments={"query": "jam.txt"}),
        command(JAM, FINDING),
        calls("read_file", **cart),
        calls("edit", old_string="total", new_string=SLOPPY_FIX, **cart),
        calls("edit", old_string="total", new_string=FIX, **cart),
        calls("agent", subagent_type="general-purpose", **task),
        command("echo 12"),
        says("Twelve."),
        command(f"{box.home.launcher} remember 'Lids are tin'"),
        *(command(LID), command(LID), says("Mended.")),
        *(command(LINT), says("Linted.")),
    ]
    requests = run_qwen(box, "Mend the cart", script)
    assert "Make the jam" in requests[0]
    assert "mem-search" in requests[0]
    assert "Records of project shop" in requests[1]
    errands.assert_it_was_reminded_and_held(box, requests[-1])
    errands.assert_the_cart_is_remembered(box, memory, "qwen", box.user_home / ".qwen" / "projects")


def test_our_skill_stands_beside_its_own_remember(box):
    box.cli("install", "--agent", "qwen")
    box.start()
    (request,) = run_qwen(box, "/backtrail-remember Lids are tin", [says("Saved.")])
    assert "# Remembering" in request
    box.cli("flush")
    assert json.loads(box.cli("export").splitlines()[0])["origin"] == "agent"
    # Its own needs a terminal.
    with pytest.raises(AssertionError, match='"/remember" is not supported in this mode'):
        run_qwen(box, "/remember Lids are tin", [])


def test_its_history_is_imported_from_the_folder_that_its_settings_name(box):
    settings = {"advanced": {"runtimeOutputDir": "~/runs"}}
    write_object(box.user_home / ".qwen" / "settings.json", settings)
    run_qwen(box, "Mend the cart", [says("Mended.")])
    box.cli("import", "qwen")
    box.start()
    assert box.titles(type="prompt") == ["Mend the cart"]
    assert not (box.user_home / ".qwen" / "projects").exists()
