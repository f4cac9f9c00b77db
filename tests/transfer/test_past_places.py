"""Imported sessions whose worktrees are gone."""

import json
import uuid

import pytest

from backtrail.events.pauses import Pauses
from backtrail.transfer.transcript_replay import KEPT_OUT
from tests.support.payloads import git, repository

ORIGIN, WHEN = "git@example.com:team/shop.git", "2026-03-14T09:00:00Z"


def load(memory, rows):
    path = memory.home.path.parent / f"{uuid.uuid4().hex}.jsonl"
    path.write_text("\n".join(json.dumps({"timestamp": WHEN, **row}) for row in rows))
    return memory.load(path)


def import_codex(memory, folder, **git_facts):
    meta = {"id": uuid.uuid4().hex, "cwd": str(folder), "git": git_facts}
    said = {"type": "user_message", "message": f"work in {folder}"}
    rows = [{"type": "session_meta", "payload": meta}, {"type": "event_msg", "payload": said}]
    return load(memory, rows)


def import_claude(memory, folder):
    given = {"file_path": f"{folder}/cart.py", "old_string": "a", "new_string": "b"}
    messages = [
        ("user", "work"),
        ("assistant", [{"type": "tool_use", "id": "t1", "name": "Edit", "input": given}]),
        ("user", [{"type": "tool_result", "tool_use_id": "t1", "content": "done"}]),
    ]
    common = {"sessionId": uuid.uuid4().hex, "cwd": str(folder), "parentUuid": None}
    rows = (
        {**common, "type": role, "uuid": uuid.uuid4().hex, "message": {"content": content}}
        for role, content in messages
    )
    return load(memory, rows)


def names(memory):
    return {record.project for record in memory.records()}


@pytest.mark.parametrize("is_known", [True, False])
def test_codex_sessions_join_the_project_of_their_remote(memory, tmp_path, is_known):
    git(memory.repo, "remote", "add", "origin", ORIGIN)
    if is_known:
        memory.session().start()
    import_codex(memory, tmp_path / "fix-1", repository_url=ORIGIN)
    import_codex(memory, tmp_path / "fix-2", repository_url="https://example.com/team/shop")
    memory.session().prompt("live work")
    assert names(memory) == {"shop"}


def test_another_remote_is_another_project_whatever_the_folder_is_called(memory, tmp_path):
    git(memory.repo, "remote", "add", "origin", ORIGIN)
    memory.session().start()
    folder = tmp_path / ".codex/worktrees/1a2b/shop"
    import_codex(memory, folder, repository_url="https://example.com/rival/shop.git")
    assert names(memory) == {"rival/shop"}


def test_without_a_remote_the_commit_tells(memory, tmp_path):
    memory.session().start()
    import_codex(memory, tmp_path / "fix", commit_hash=git(memory.repo, "rev-parse", "HEAD"))
    assert names(memory) == {"shop"}


@pytest.mark.parametrize("is_known", [True, False])
@pytest.mark.parametrize(
    "folder",
    [
        "shop/.claude/worktrees/fix",
        "shop/.worktrees/fix",
        ".claude-worktrees/shop/fix",
        ".codex/worktrees/1a2b/shop",
    ],
)
def test_the_path_of_a_worktree_tells(memory, tmp_path, folder, is_known):
    if is_known:
        memory.session().start()
    import_claude(memory, tmp_path / folder)
    memory.session().prompt("live work")
    assert names(memory) == {"shop"}
    assert memory.records("tool")[0].paths == ["cart.py"]


def test_worktrees_of_a_repository_that_is_gone_too_share_a_project(memory, tmp_path):
    for folder in ("old/.claude/worktrees/one", "old/.claude/worktrees/two", "old"):
        import_claude(memory, tmp_path / folder)
    assert names(memory) == {"old"}


def test_a_gone_worktree_of_an_excluded_repository_is_left_out(memory, tmp_path):
    git(repository(tmp_path / "clients" / "hush"), "remote", "add", "origin", ORIGIN)
    memory.configure(excluded_projects=[f"{tmp_path}/clients/*"])
    import_codex(memory, tmp_path / "fix", repository_url=ORIGIN)
    import_claude(memory, tmp_path / ".claude-worktrees/hush/fix")
    assert memory.records() == []


def test_a_turn_that_a_pause_kept_out_is_not_imported(memory, monkeypatch):
    monkeypatch.setenv("BACKTRAIL_HOME", str(memory.home.path))
    session, pauses = memory.session(), Pauses(memory.home)
    pauses.pause("*", [])
    turn = session.prompt("walnut").outcome.event.turn
    pauses.resume("*")
    common = {"sessionId": session.id, "cwd": str(memory.repo), "type": "user", "parentUuid": None}
    rows = [
        {**common, "uuid": "u1", "promptId": turn, "message": {"content": "walnut"}},
        {**common, "uuid": "u2", "promptId": "later", "message": {"content": "kept"}},
    ]
    assert load(memory, rows).skipped[KEPT_OUT] == 1
    assert memory.texts("prompt") == ["kept"]
