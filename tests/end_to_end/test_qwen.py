"""The real Qwen Code shares one memory with other clients."""

import json

import pytest

from backtrail.base.files import write_object
from tests.support.chat_model import calls, says
from tests.support.drive_qwen import run_qwen
from tests.support.recordings import verbatim

FINDING = "The cart fails because nothing gives the price a value."


def command(line, narration=None):
    return calls("run_shell_command", narration, command=line)


def test_its_work_is_recalled_elsewhere_and_it_is_told_of_others(box, memory):
    cart = box.repo / "cart.py"
    box.cli("install", "--agent", "qwen")
    box.start()
    cart.write_text("total = price\n")
    task = {"description": "Count", "prompt": "Count the jars", "run_in_background": False}
    script = [
        command("python3 cart.py", FINDING),
        calls("read_file", file_path=str(cart)),
        calls("edit", file_path=str(cart), old_string="total", new_string="price = 3\ntotal"),
        command("python3 cart.py"),
        calls("agent", subagent_type="general-purpose", **task),
        command("echo 12"),
        says("Twelve."),
        command(f"{box.home.launcher} remember 'Lids are tin'"),
        says("Mended."),
    ]
    run_qwen(box, "Mend the cart", script)
    box.cli("flush")

    other = box.session()
    assert "Mend the cart\n- State: The agent said: Mended." in other.start().context
    other.prompt("Make the jam")
    other.bash("echo quince > jam.txt")
    other.reply("Jammed.")
    other.end()
    box.cli("flush")

    cart.write_text("\ntotal = price\n")
    search = calls("tool_call", name="mcp__backtrail__search", arguments={"query": "jam.txt"})
    script = [search, command("python3 cart.py"), says("I see.")]
    first, found, hinted = run_qwen(box, "Hello", script)
    box.cli("flush")
    assert "Make the jam" in first
    assert "mem-search" in first
    assert "Records of project shop" in found
    assert "Fixed by adding `price = 3`" in hinted

    assert box.titles(type="prompt") == ["Mend the cart", "Make the jam", "Hello"]
    lines = box.cli("export").splitlines()
    exported = {line["title"]: line for line in map(json.loads, reversed(lines))}
    assert exported["Lids are tin"]["origin"] == "agent"
    assert exported["Mend the cart"]["headless"]
    assert exported[FINDING]["role"] == "narration"
    assert memory.load(box.user_home / ".qwen" / "projects").errors == []
    live = {uid: one for uid, one in verbatim(lines).items() if one["agent"] == "qwen"}
    assert live == verbatim(memory.exported().splitlines())
    assert box.cli("import", "qwen", "--json")["added"] == 0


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
