"""A paused project stays paused, wherever its checkout turns up."""

import shutil

import pytest

from backtrail.base.errors import BadInput
from backtrail.base.files import write_object
from backtrail.curate.forgetting import NAMELESS
from backtrail.events.event import Envelope
from backtrail.events.pauses import Pauses, Undecided
from backtrail.hosts.registry import read_hook
from tests.support.payloads import git, repository
from tests.support.sandbox import wait_for


def moved(repo):
    return repo.rename(repo.with_name("elsewhere"))


def cloned(repo):
    git(repo.parent, "clone", "-q", repo, "elsewhere")
    shutil.rmtree(repo)
    return repo.with_name("elsewhere")


def worktree_of_moved(repo):
    git(moved(repo), "worktree", "add", "-q", "../linked")
    return repo.with_name("linked")


def worktree_left_behind(repo):
    git(repo, "worktree", "add", "-q", "../linked")
    moved(repo)
    return repo.with_name("linked")


def event_in(memory, folder):
    payload = memory.session(folder).payload("UserPromptSubmit", prompt="walnut")
    return read_hook(memory.home, Envelope("e1", 1e9, {}), payload)


def pause_without_worker(memory, folder):
    return Pauses(memory.home, in_hook=True).holding(event_in(memory, folder))


def pause_as_0_1_0(home, repo):
    write_object(home.state / "paused.json", {"shop": [str(repo)]})


@pytest.fixture
def paused(memory):
    memory.session().prompt("kept before")
    memory.facade.pause("shop")
    return memory


def test_a_hook_runs_git_only_while_a_project_is_paused(box):
    (script := box.folder / "bin" / "git").parent.mkdir()
    script.write_text(f"#!/bin/sh\ntouch {box.folder}/ran\n")
    script.chmod(0o755)
    session = box.session(PATH=f"{script.parent}:{box.env['PATH']}")
    with box.hold_start():
        session.prompt("one")
        assert not (box.folder / "ran").exists()
        pause_as_0_1_0(box.home, box.folder / "gone")
        session.prompt("two")
        wait_for((box.folder / "ran").exists)  # the hook may end before its child


@pytest.mark.parametrize("is_of_0_1_0", [False, True])
@pytest.mark.parametrize("change", [moved, cloned, worktree_of_moved, worktree_left_behind])
def test_a_pause_follows_the_repository(paused, change, is_of_0_1_0):
    if is_of_0_1_0:
        pause_as_0_1_0(paused.home, paused.repo)
    folder = change(paused.repo)
    assert pause_without_worker(paused, folder) == "shop"
    assert paused.session(folder).prompt("walnut").outcome.pause == "shop"


def test_the_list_of_0_2_0_still_holds_its_folders_and_lineages(memory, tmp_path):
    git(memory.repo, "remote", "add", "origin", "https://example.com/shop.git")
    lineage = {"first_commit": None, "remotes": ["example.com/shop"]}
    plain = tmp_path / "plain"
    write_object(memory.home.state / "paused.json", {"shop": [str(plain), lineage]})
    Pauses(memory.home).pause("other", [])
    assert [pause_without_worker(memory, one) for one in (plain, memory.repo)] == ["shop", "shop"]


def test_a_pause_that_was_ended_alone_covers_no_later_time(memory):
    (pauses := Pauses(memory.home)).pause("*", [])
    pauses.end("*")
    assert not pauses.was_paused_at(memory.clock.now() + 60, str(memory.repo))


def test_a_pause_needs_no_database_once_a_worker_has_seen_it(paused):
    pause_as_0_1_0(paused.home, paused.repo)
    paused.parts.intake.drain()
    paused.home.database.rename(paused.home.path / "aside")
    assert pause_without_worker(paused, moved(paused.repo)) == "shop"


def test_a_pause_knows_a_remote_that_was_added_after_the_last_session(memory, tmp_path):
    memory.session().start()
    for repo in (memory.repo, repository(tmp_path / "shallow")):
        git(repo, "remote", "add", "origin", "https://example.com/shop.git")
    memory.facade.pause("shop")
    assert pause_without_worker(memory, tmp_path / "shallow") == "shop"


def test_a_pause_outlives_a_rename_and_the_forgetting_of_its_project(paused):
    paused.facade.rename_project("shop", "store")
    paused.forget(project="store")
    assert paused.session(moved(paused.repo)).prompt("walnut").outcome.pause == NAMELESS


@pytest.mark.parametrize(("name", "into"), [("shop", "other"), ("other", "shop")])
def test_after_a_merge_both_repositories_are_paused(paused, tmp_path, name, into):
    paused.session(other := repository(tmp_path / "other")).prompt("kept")
    paused.facade.merge_projects(name, into)
    assert pause_without_worker(paused, other.rename(tmp_path / "another")) == into
    assert pause_without_worker(paused, moved(paused.repo)) == into


def test_where_git_cannot_tell_only_a_known_folder_is_recorded(paused, tmp_path, monkeypatch):
    paused.session(other := repository(tmp_path / "other")).start()
    folder = moved(paused.repo)
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert pause_without_worker(paused, other) is None
    with pytest.raises(Undecided, match=r"paused project shop.*safe\.directory"):
        pause_without_worker(paused, folder)
    with pytest.raises(Undecided):
        paused.session(folder).prompt("walnut")


def test_a_pause_holds_for_an_agent_that_reaches_in(paused, tmp_path):
    session = paused.session(repository(tmp_path / "other"))
    session.bash("cat a.py", "walnut", cwd=str(paused.repo))
    session.edit("../shop/a.py", new="walnut")
    session.bash("ls")
    assert paused.texts("tool") == ["$ ls"]


def test_an_exclusion_holds_for_an_agent_that_reaches_into_a_worktree(memory, tmp_path):
    git(repository(tmp_path / "hush"), "worktree", "add", "-q", "../linked")
    memory.configure(excluded_projects=[str(tmp_path / "hush")])
    memory.session().edit("../linked/a.py")
    assert memory.records() == []


def test_only_a_person_saves_a_note_in_a_paused_project(paused):
    with pytest.raises(BadInput, match="paused"):
        paused.remember("walnut", paused.agent)
    paused.remember("Tuesdays")
    assert paused.texts("note") == ["Tuesdays"]


def test_an_agent_saves_no_note_in_an_excluded_folder(memory):
    memory.configure(excluded_projects=["shop"])
    with pytest.raises(BadInput, match="excluded_projects"):
        memory.remember("walnut", memory.agent)


def test_work_in_a_gone_worktree_of_an_excluded_repository_reaches_no_model(memory, model):
    git(memory.repo, "worktree", "add", "-q", "../linked")
    memory.session(memory.repo.with_name("linked")).turn()
    git(memory.repo, "worktree", "remove", "../linked")
    memory.configure(**model.settings(), excluded_projects=[str(memory.repo)])
    memory.distill(hurry=True)
    assert model.requests == []
