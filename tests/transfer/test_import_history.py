import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.payloads import git
from tests.support.sandbox import files_holding

SAMPLES = Path(__file__).parents[1] / "samples" / "transcripts"


def transcript(path, folder, session, *messages):
    """As an old client wrote it: no prompt ids. A message is a prompt, or a reply in a list."""
    rows = [
        {
            "type": "user" if isinstance(said, str) else "assistant",
            "message": {"content": said if isinstance(said, str) else [{"text": said[0]}]},
            "sessionId": session,
            "uuid": f"row{number}",
            "cwd": str(folder),
            "timestamp": f"2026-03-14T09:{number * 5:02}:00Z",
        }
        for number, said in enumerate(messages)
    ]
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def test_a_session_comes_in_with_its_subagent_and_compaction_and_calls_no_model(memory, model):
    memory.configure(**model.settings())
    expected = memory.load(SAMPLES / "session.jsonl", dry_run=True).added
    assert memory.records() == [] and memory.load(SAMPLES / "session.jsonl").added == expected
    memory.distill()
    verbatim = memory.records("prompt", "reply", "tool")
    assert any(r.subagent and r.title == "$ grep -l total *.py" for r in verbatim)
    assert any(r.tool == "compaction" for r in verbatim) and any(r.failed for r in verbatim)
    assert not any("<local-command" in r.text or "<command-name>" in r.text for r in verbatim)
    assert memory.records("summary") and model.requests == []
    assert memory.load(SAMPLES / "session.jsonl").added == 0


@pytest.mark.parametrize("is_old", [False, True])
def test_codex(memory, tmp_path, is_old):
    lines = (SAMPLES / "codex.jsonl").read_text().splitlines()
    kept = [line for line in lines if not is_old or '"item_completed"' not in line]
    (tmp_path / "rollout.jsonl").write_text("\n".join(kept))
    memory.load(tmp_path / "rollout.jsonl")
    calls = [(r.agent, r.title[:14], r.failed) for r in memory.records("tool")][:3]
    assert calls == [
        ("codex", "$ cat cart.py", False),
        ("codex", "Edit cart.py", False),
        ("codex", "Failed: $ pyth", True),
    ]
    assert is_old or memory.texts("prompt")[0] == "Fix the cart total: it ignores quantity."


def test_private_text_exclusions_forks_and_damage(memory, tmp_path):
    (folder := tmp_path / "history").mkdir()
    shared = [
        "ship <private>plum-4471</private>",
        ["Shipped plum-4471."],
        "<private>pay</private>",
        ["A million."],
    ]
    parent = transcript(folder / "a.jsonl", memory.repo, "parent", *shared)
    parent.write_text(parent.read_text() + '\n{"type": "user", "mess')
    transcript(folder / "b.jsonl", memory.repo, "fork", *shared, "go on", ["Went."])
    transcript(folder / "c.jsonl", tmp_path / "hush", "other", "hidden")
    memory.configure(excluded_projects=["hush"])
    (error,) = memory.load(folder).errors
    assert "a.jsonl, line 5" in error
    assert memory.texts("prompt", "reply") == ["ship", "Shipped [private].", "go on", "Went."]
    assert files_holding(memory.home.path, "plum-4471") == []


def test_an_import_that_was_cut_short_resumes(memory, tmp_path, monkeypatch):
    path = transcript(tmp_path / "a.jsonl", memory.repo, "s", "one", ["1"], "two", ["2"])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("backtrail.transfer.distilling.by_rules", lambda *_: 1 / 0)
        memory.load(path)
    assert memory.load(path).added == 0 and len(memory.records("summary")) == 2
    assert "The agent said: 2" in memory.context()


def test_distilling_says_its_cost_first(fronts, model):
    fronts.configure(**model.settings())
    path = transcript(fronts.folder / "a.jsonl", fronts.repo, "s", "Fix the cart", ["Fixed."])
    assert "Without --dry-run" in fronts.run("import", path, "--distill", "--dry-run").stderr
    asked = fronts.run("import", path, "--distill")
    fronts.cli("flush")
    assert "1 model call and about" in asked.stderr and model.requests == []
    fronts.cli("import", path, "--distill", "--yes")
    fronts.cli("flush")
    assert fronts.titles(type="summary") == ["Mend the cart's total"]


OLD_SCHEMA = """
create table sdk_sessions (id, claude_session_id, sdk_session_id, project);
create table observations (id, sdk_session_id, project, type, title, text,
    files_read, created_at_epoch);
create table user_prompts (id, claude_session_id, prompt_text, created_at_epoch);
insert into sdk_sessions values (1, 's', 'sdk', 'shop');
insert into user_prompts values (1, 's', 'one', 1773478800000);
insert into observations values (1, 'sdk', 'shop', 'security_note', 'a &lt; b', 'PASSWORD=plum4471',
    '["/srv/shop/a.py", "a.py"]', 1773478801000);
"""


def test_claude_mem_as_an_old_database_and_as_an_export(memory, tmp_path):
    (folder := tmp_path / "theirs").mkdir()
    with closing(sqlite3.connect(folder / "claude-mem.db")) as db:
        db.executescript(OLD_SCHEMA)
        db.row_factory = sqlite3.Row
        tables = {
            "sessions": "sdk_sessions",
            "prompts": "user_prompts",
            "observations": "observations",
        }
        export = {k: list(map(dict, db.execute(f"select * from {t}"))) for k, t in tables.items()}
    before = (folder / "claude-mem.db").read_bytes()
    assert memory.load(folder).added == 2
    assert [path.read_bytes() for path in folder.iterdir()] == [before]
    (found,) = memory.records("observation")
    assert (found.title, found.text, found.paths) == ("a < b", "PASSWORD=[redacted]", ["a.py"])
    assert (found.type, found.concepts, found.session) == ("discovery", ["security_note"], "s")
    (tmp_path / "export.json").write_text(json.dumps({"exportedAt": "now", **export}, indent=2))
    assert memory.load(tmp_path / "export.json").added == 0
    assert memory.load(transcript(tmp_path / "a.jsonl", memory.repo, "s", "one")).added == 0


def test_markdown(memory):
    (memory.repo / "CLAUDE.md").write_text(
        "# Build\r\nRun it:\r\n```sh\r\n# no heading\r\n- no bullet\r\n```\r\n## Rules\r\n"
        "Never commit:\r\n- keys\r\n- logs,\r\n  ever\r\n<private>\r\n- hush\r\n</private>",
        encoding="utf-16",
    )
    memory.load(memory.repo / "CLAUDE.md")
    assert memory.texts() == [
        "Run it:\n\n```sh\n# no heading\n- no bullet\n```",
        "Never commit: keys",
        "Never commit: logs,\n  ever",
    ]
    (memory.repo / "CLAUDE.md").unlink()
    assert "Rules: Never commit: keys" in memory.context()


def test_git(fronts):
    (fronts.repo / "café.py").write_text("total = price")
    git(fronts.repo, "add", ".")
    git(fronts.repo, "commit", "-qm", "fix: count the quantity\n\nIt was ignored.")
    assert fronts.cli("import", "git") == "Added 2 records.\n"
    (fix,) = fronts.cli("show", 2, "--json")
    assert (fix["type"], fix["text"], fix["files"]) == ("bugfix", "It was ignored.", ["café.py"])
    assert fix["freshness"] == "current" and "Added 0" in fronts.cli("import", "git")


def test_what_cannot_be_imported_is_named(fronts):
    (fronts.folder / "a.csv").write_text("a,b\n")
    for source, named in {
        "nope": "claude-mem",
        "codex": ".codex",
        fronts.folder / "a.csv": "not JSONL",
    }.items():
        done = fronts.run("import", source)
        assert done.returncode == 1 and named in done.stderr


def test_a_renamed_project_does_not_get_its_notes_twice(fronts):
    (fronts.repo / "MEMORY.md").write_text("- [Index](a.md): skipped\n- Use tabs\n- walnut-9083\n")
    assert fronts.cli("import", "MEMORY.md", "--json")["added"] == 2
    fronts.cli("forget", "--matching", "walnut", "--yes")
    fronts.cli("projects", "rename", "shop", "store")
    assert fronts.cli("import", "MEMORY.md", "--json")["added"] == 0


def test_jsonl_may_have_other_keys_and_obeys_the_exclusions(memory):
    memory.add({"text": "Use tabs", "type": "fact", "sessionId": "s1", "exportedAt": 1})
    memory.session().start()
    memory.configure(excluded_projects=[str(memory.repo)])
    memory.add(
        {"text": "Excluded"}, {"text": "x", "project": "b", "kind": "tool", "tool": "TaskGet"}
    )
    assert memory.texts() == ["Use tabs"]
