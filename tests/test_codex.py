"""One memory for the real Codex and the real Claude Code."""

from pathlib import Path

from tests.conftest import program
from tests.support.drive_claude import ToolCall, Turn, run_claude
from tests.support.drive_codex import command, memory_tool, message, patch, run_codex

FIX = "*** Begin Patch\n*** Update File: cart.py\n@@\n+price = 3\n total = price\n*** End Patch\n"


def test_work_in_each_is_recalled_in_the_other(box, claude):
    codex, config = program("codex"), box.user_home / ".codex" / "config.toml"
    box.env["PATH"] += f":{Path(program('node')).parent}"
    config.parent.mkdir()
    config.write_text(mine := '# mine\nmodel = "gpt-5.5"\n')
    for _ in range(2):
        assert "trust" in box.cli("install", "--agent", "codex")
    box.start()
    (box.repo / "cart.py").write_text("total = price\n")
    check = command("python3 cart.py")
    run_codex(codex, box, "Mend the cart", [check, patch(FIX), check, message("Mended.")])
    box.cli("flush")

    turns = [Turn(tools=[ToolCall("Bash", {"command": "echo quince > jam.txt"})]), Turn("Jammed.")]
    where = {"claude": claude, "home": box.user_home, "cwd": box.repo, "env": box.env}
    run = run_claude("Make the jam", turns, plugin_dirs=[box.root], **where)
    assert "Fixed in cart.py: NameError" in run.requests[0].text()
    box.cli("flush")

    (box.repo / "cart.py").write_text("\ntotal = price\n")
    steps = [memory_tool("search", query="quince"), check, message("I see.")]
    first, found, hinted = run_codex(codex, box, "Hello", steps)
    assert "Make the jam" in first and "mem-search" in first
    assert "Records of project shop" in found and "echo quince" in found
    assert "Fixed by editing cart.py" in hinted

    for agent in ("codex", "claude-code"):
        counts = box.cli("import", agent, "--json")
        assert counts["added"] == 0 and counts["skipped"]["already here"] >= 3
    box.cli("uninstall", "--yes")
    assert config.read_text() == mine and not config.with_name("hooks.json").exists()
