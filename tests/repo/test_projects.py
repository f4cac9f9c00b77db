import shutil

import pytest

from backtrail.base.errors import NotFound
from backtrail.base.place import spelled_as_on_disk
from tests.support.payloads import git, repository


@pytest.fixture
def name_at(memory):
    return lambda folder: memory.session(folder).start().outcome.project.name


def test_unrelated_repositories_with_one_name_stay_apart(tmp_path, memory, name_at):
    north, south = (repository(tmp_path / side / "api") for side in ("north", "south"))
    memory.session(north).prompt("northern work")
    assert (name_at(north), name_at(south)) == ("api", "south/api")
    assert memory.found("work", project="south/api") == []
    assert memory.found("work", project="api") == ["northern work"]


def test_subfolders_worktrees_submodules_clones_and_links_share_a_project(
    tmp_path, memory, name_at
):
    shop = memory.repo
    (shop / "src").mkdir()
    git(shop, "worktree", "add", "-q", tmp_path / "hotfix")
    git(shop, "submodule", "add", "-q", repository(tmp_path / "lib"), "vendor/lib")
    git(tmp_path, "clone", "-q", shop, "copy")
    (tmp_path / "link").symlink_to(shop)
    folders = ["hotfix", "shop/src", "shop/vendor/lib", "copy", "link", "shop"]
    assert {name_at(tmp_path / folder) for folder in folders} == {"shop"}


def test_memories_outlive_their_worktree(tmp_path, memory):
    git(memory.repo, "worktree", "add", "-q", tmp_path / "hotfix")
    memory.session(tmp_path / "hotfix").edit("cart.py")
    git(memory.repo, "worktree", "remove", tmp_path / "hotfix")
    assert memory.found(file="cart.py") == ["Edit cart.py"]


def test_a_project_survives_git_init_a_remote_and_a_move(tmp_path, memory, name_at):
    folder = tmp_path / "notes"
    folder.mkdir()
    names = [name_at(folder), name_at(repository(folder))]
    git(folder, "remote", "add", "origin", "git@example.com:team/notes.git")
    names.append(name_at(folder))
    memory.restart()
    names.append(name_at(folder.rename(tmp_path / "renamed")))
    assert names == ["notes"] * 4


def test_two_repositories_from_one_template_stay_apart(tmp_path, memory, name_at):
    for name in ("red", "blue"):
        git(tmp_path, "clone", "-q", memory.repo, name)
        git(tmp_path / name, "remote", "set-url", "origin", f"https://example.com/{name}.git")
        git(tmp_path / name, "remote", "add", "upstream", "https://example.com/starter.git")
    assert (name_at(tmp_path / "red"), name_at(tmp_path / "blue")) == ("red", "blue")


def test_another_repository_in_the_same_folder_is_another_project(memory, name_at):
    first = name_at(memory.repo)
    shutil.rmtree(memory.repo)
    assert name_at(repository(memory.repo)) != first


def test_a_folder_is_spelled_as_the_disk_spells_it(tmp_path):
    (tmp_path / "Shop" / "src").mkdir(parents=True)
    assert spelled_as_on_disk(f"{tmp_path}/shop/SRC") == f"{tmp_path}/Shop/src"


def test_a_project_known_by_name_joins_its_first_repository(tmp_path, memory):
    memory.remember("Deploys go out on Tuesdays", project="billing")
    assert "Tuesdays" in memory.context(memory.session(repository(tmp_path / "billing")))


def test_an_unknown_project_is_an_error_that_names_the_known_ones(memory):
    memory.remember("x")
    with pytest.raises(NotFound, match=r"'shpo'.*shop"):
        memory.search("x", project="shpo")
