"""The briefing leaves out exactly what the real Claude Code has loaded by itself."""

import pytest

from backtrail.base.files import write_file, write_object
from tests.support.drive_claude import Turn, run_claude

NOTES = {
    "shop/AGENTS.md": "Jars are glass",
    "shop/.claude/rules/lids.md": "Lids are tin",
    "shop/.claude/rules/deep/labels.md": "Labels are paper",
    "shop/.claude/rules/scoped.md": "Spoons are wooden",
    "home/.claude/rules/mine.md": "Kettles are copper",
    "home/elsewhere/MEMORY.md": "Aprons are linen",
}


@pytest.mark.parametrize("other", ["README.md", "shop/CLAUDE.local.md", "CLAUDE.md"])
def test_the_model_gets_each_line_once(box, claude, other):
    write_file(box.folder / other, "Hello")
    write_object(
        box.user_home / ".claude" / "settings.json", {"autoMemoryDirectory": "~/elsewhere"}
    )
    for name, text in NOTES.items():
        front = "---\npaths:\n  - src/**\n---\n" if "scoped" in name else ""
        write_file(box.folder / name, f"{front}- {text}\n")
        box.cli("remember", text)
    where = {"claude": claude, "home": box.user_home, "cwd": box.repo, "env": box.env}
    told = run_claude("Hello", [Turn("Hi.")], plugin_dirs=[box.root], **where).requests[0].text()
    assert {text: told.count(text) for text in NOTES.values()} == dict.fromkeys(NOTES.values(), 1)
