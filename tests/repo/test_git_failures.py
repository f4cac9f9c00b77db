"""A failure of git is "unknown", never "no"."""

import os
import shutil
from contextlib import contextmanager

import pytest

from backtrail.base import git as edge_git
from backtrail.store import projects
from tests.support.histories import CHANGES, History
from tests.support.payloads import git, repository


@pytest.fixture(params=["refused", "hanging", "killed", "missing"])
def failing_git(request, tmp_path):
    @contextmanager
    def failing():
        folder = tmp_path / "bin"
        folder.mkdir(exist_ok=True)
        with pytest.MonkeyPatch.context() as patch:
            if request.param == "refused":
                patch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
            elif request.param == "missing":
                patch.setenv("PATH", str(folder))
            else:
                action = "exec sleep 60" if request.param == "hanging" else "kill -9 $$"
                (folder / "git").write_text(f"#!/bin/sh\n{action}\n")
                (folder / "git").chmod(0o755)
                patch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
                patch.setattr(edge_git, "TIMEOUT", 0.1)
                patch.setattr(edge_git, "_resting_until", {})
            yield

    return failing


def checkouts(memory):
    with memory.parts.store.reading() as db:
        return projects.checkouts(db)


def test_a_known_folder_keeps_its_project_and_what_was_known(memory, failing_git):
    memory.remember("Deploys go out on Tuesdays")
    before = checkouts(memory)
    memory.restart()
    with failing_git():
        assert "Tuesdays" in memory.context()
    assert checkouts(memory) == before


def test_a_clone_that_was_first_seen_without_git_joins_its_project_later(
    memory, tmp_path, failing_git
):
    memory.session().prompt("first work")
    git(tmp_path, "clone", "-q", memory.repo, "copy")
    with failing_git():
        memory.session(tmp_path / "copy").prompt("second work")
    assert memory.session(tmp_path / "copy").start().outcome.project.name == "shop"
    assert sorted(memory.found("work")) == ["first work", "second work"]
    assert {checkout.project.name for checkout in checkouts(memory)} == {"shop"}


def test_a_new_repository_that_was_first_seen_without_git_keeps_its_project(memory, failing_git):
    with failing_git():
        memory.session().prompt("first work")
    memory.session().prompt("second work")
    assert [record.project for record in memory.records()] == ["shop", "shop"]


def test_remotes_decide_where_git_refuses_the_repository(memory, tmp_path, monkeypatch):
    def name_of_clone(url):
        shutil.rmtree(tmp_path / "workspace", ignore_errors=True)
        git(repository(tmp_path / "workspace"), "remote", "add", "origin", url)
        return memory.session(tmp_path / "workspace").start().outcome.project.name

    git(memory.repo, "remote", "add", "origin", "git@example.com:team/shop.git")
    memory.session().start()
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert name_of_clone("https://example.com/team/shop") == "shop"
    assert name_of_clone("https://example.com/team/other") == "workspace"


def test_freshness_is_unknown_until_git_answers(memory, failing_git):
    history = History(memory, CHANGES["replace"])
    history.play("work commit")
    history.rename()
    history.commit()
    with failing_git():
        found = history.freshness()
    assert found.state == "unknown"
    assert "git" in found.why
    assert history.freshness().state == "current"


def test_the_variables_of_a_git_hook_do_not_mislead(memory, tmp_path, monkeypatch):
    memory.session().start()
    monkeypatch.setenv("GIT_DIR", str(memory.repo / ".git"))
    assert memory.session(repository(tmp_path / "other")).start().outcome.project.name == "other"
